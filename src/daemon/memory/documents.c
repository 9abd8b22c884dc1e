#include "daemon/memory/documents.h"

#include "base/doctype.h"
#include "base/text.h"
#include "daemon/outbox/send.h"

#define MAX_REPORTED 10

json_t *
documents_converters(const Desk *desk)
{
	return config_get(desk->config, "convert");
}

Extraction *
documents_extract(Desk *desk, ExtractRequest request)
{
	request.desk = desk->path;
	request.converters = documents_converters(desk);
	return extract_start(&request);
}

void
documents_report_missing(Desk *desk, const json_t *missing)
{
	for (size_t i = 0; i < MIN(json_array_size(missing), MAX_REPORTED); i++) {
		g_autofree char *name =
		    text_line(json_string_value(json_array_get(missing, i)) ?: "", 100);
		g_autofree char *cause = g_strconcat("converter/", name, NULL);
		messages_notice(desk, NULL, cause,
		    "A document could not be read, since %s is not installed. Install it, or name "
		    "another converter under convert:; see nightdesk-documents(7).",
		    name);
	}
}

void
documents_report(Desk *desk, const Extracted *result)
{
	documents_report_missing(desk, result->missing);
	if (result->error && error_status(result->error) == EX_UNAVAILABLE)
		messages_notice(desk, NULL, "extract",
		    "Documents and pages cannot be read, and mail waits for the next start: %s",
		    result->error->message);
	else
		messages_all_clear(desk, "extract");
}

char *
documents_text(const Extracted *result)
{
	if (result->error)
		return g_strdup_printf(UNREADABLE, result->error->message);
	return g_strdup(text_is_blank(result->text) ? "[It has no text.]" : result->text);
}

const Part documents_part = { .check = doctype_check };
