/*
 * fetch.c - the fetch tool: download, extract, and hand the text to the model.
 *
 * A URL is a way out for data. So a tainted thread goes unasked only to the hosts
 * of fetch.allow, and to the URLs of tools/urls.h.
 */
#include <string.h>

#include "base/text.h"
#include "daemon/events/spill.h"
#include "daemon/outbox/send.h"
#include "daemon/run/outage.h"
#include "daemon/tools/urls.h"
#include "extract/extract.h"
#include "web/download.h"
#include "web/quote.h"
#include "web/sites.h"

/* clang-format off */
static const char schema[] = JSON_TEXT({
	"type": "object",
	"additionalProperties": false,
	"properties": {
		"allow": {"type": "array", "items": {"type": "string"}, "maxItems": 1000},
		"private": {"type": "array", "items": {"type": "string"}, "maxItems": 1000}
	}
});

static const char parameters[] = JSON_TEXT({
	"type": "object",
	"properties": {"url": {"type": "string"}},
	"required": ["url"]
});
/* clang-format on */

typedef struct {
	Call *call;
	Download *download;
	Extraction *extraction;
	char *remark; /* on what became of the request, before the text */
} FetchCall;

static json_t *
host_list(const Config *config, const char *key)
{
	return json_object_get(config_get(config, "fetch"), key);
}

static bool
is_allowed(const Call *call)
{
	g_autoptr(Site) site = site_of_url(field_str(call->args, "url"), NULL);
	return site && sites_have(host_list(call->desk->config, "allow"), site);
}

static void
assess(const Call *call, Assessment *assessment)
{
	/* A malformed URL fails when it runs, so nobody is asked about it. */
	const char *url = field_str(call->args, "url");
	g_autoptr(Site) site = site_of_url(url, NULL);
	if (site && !is_allowed(call))
		assessment->concern = urls_concern(call, url);
	assessment->network = assessment->concern != NULL;
	g_autofree char *entry = assessment->network ? site_entry(site) : NULL;
	if (entry && strlen(entry) < sizeof assessment->trust)
		g_strlcpy(assessment->trust, entry, sizeof assessment->trust);
}

static void
fetch_call_free(void *data)
{
	FetchCall *fetch = data;
	g_clear_pointer(&fetch->download, download_cancel);
	g_clear_pointer(&fetch->extraction, extract_cancel);
	g_free(fetch->remark);
	g_free(fetch);
}

static void
finish(FetchCall *fetch, const Outcome *outcome)
{
	Call *call = fetch->call;
	call->abandon = NULL;
	call->work = NULL;
	fetch_call_free(fetch);
	g_autoptr(json_t) approved =
	    call->approval ? json_pack("[O]", json_object_get(call->args, "url")) : NULL;
	Outcome whole = *outcome;
	whole.urls = approved;
	call_finish(call, &whole);
}

static void
fail_fetch(FetchCall *fetch, const char *why, bool external)
{
	g_autofree char *text = g_strconcat("Cannot fetch it: ", why, NULL);
	finish(fetch, &(Outcome){ .text = text, .error = true, .external = external });
}

static void
show(FetchCall *fetch, const char *text, json_t *media)
{
	Desk *desk = fetch->call->desk;
	g_autofree char *redacted = secrets_redact(desk->secrets, text);
	g_autofree char *kept = spill_text(desk, redacted, false);
	g_autofree char *body = g_strconcat(
	    fetch->remark, text_is_blank(kept) ? "[It has no text.]" : kept, NULL);
	const char *asked = field_str(fetch->call->args, "url");
	g_autofree char *page = quote_page(asked, body);
	g_autofree char *name =
	    g_str_equal(kept, redacted) ? NULL : urls_page_key(redacted);
	g_autoptr(json_t) seen = name ? json_pack("{ss}", name, asked) : NULL;
	finish(fetch,
	    &(Outcome){ .text = page, .external = true, .media = media, .seen = seen });
}

static void
on_extracted(const char *text, const GError *err, void *data)
{
	FetchCall *fetch = data;
	fetch->extraction = NULL;
	if (err)
		fail_fetch(fetch, err->message, true);
	else
		show(fetch, text, NULL);
}

static bool
is_text(const Document *document)
{
	g_autofree char *type =
	    g_ascii_strdown(document->type, strcspn(document->type, "; "));
	if (g_str_has_prefix(type, "text/") || g_str_has_suffix(type, "xml") ||
	    g_str_has_suffix(type, "json"))
		return true;
	size_t size = 0;
	const char *bytes = g_bytes_get_data(document->body, &size);
	return !g_str_equal(type, "application/pdf") &&
	    g_utf8_validate_len(bytes, size, NULL);
}

static void
show_file(FetchCall *fetch, const Document *document)
{
	if (document->cut) {
		fail_fetch(fetch, "it is no text, and larger than 10 MiB", false);
		return;
	}
	g_autofree char *path = g_strndup(document->url, strcspn(document->url, "?#"));
	g_autofree char *name = g_path_get_basename(path);
	g_autoptr(json_t) media = json_array();
	g_autofree char *line =
	    spill_file(fetch->call->desk, name, document->body, media, false);
	show(fetch, line, media);
}

/* The owner hears of a source that is down once, until it has been up again.
 * Returns what to tell the model of a later try, or NULL. */
static char *
note_outage(const Call *call, const GError *err)
{
	g_autoptr(Site) site = site_of_url(field_str(call->args, "url"), NULL);
	g_autofree char *cause = g_strdup_printf("fetch/%s:%d", site->host, site->port);
	if (!err)
		outage_end(call, cause);
	if (!err || error_status(err) != EX_TEMPFAIL)
		return NULL;
	messages_notice(call->desk, call->thread, cause,
	    "%s is down: it could not be fetched from, so what relies on it may be "
	    "incomplete.",
	    site->host);
	return outage_begin(call, cause);
}

static void
on_downloaded(const Document *document, const GError *err, void *data)
{
	FetchCall *fetch = data;
	fetch->download = NULL;
	g_autofree char *later = note_outage(fetch->call, err);
	if (err) {
		/* The error is external: it may name a host that a redirect chose. */
		g_autofree char *why =
		    g_strconcat(err->message, later ? "\n" : NULL, later, NULL);
		fail_fetch(fetch, why, true);
		return;
	}

	GString *remark = g_string_new(NULL);
	if (!field_is(fetch->call->args, "url", document->url))
		g_string_append_printf(remark, "[Redirected to <%s>]\n", document->url);
	if (document->cut)
		g_string_append(remark, "[Only the first 10 MiB were read.]\n");
	fetch->remark = g_string_free(remark, FALSE);

	if (is_text(document))
		fetch->extraction = extract_page(fetch->call->desk->path, document->body,
		    document->type, document->url, on_extracted, fetch);
	else
		show_file(fetch, document);
}

static void
run(Call *call)
{
	const Config *config = call->desk->config;
	FetchCall *fetch = g_new0(FetchCall, 1);
	fetch->call = call;
	call->work = fetch;
	call->abandon = fetch_call_free;

	/* Confine redirects to fetch.allow, or an open redirect could lead anywhere. */
	bool confined = !call->approval && is_allowed(call) &&
	    urls_concern(call, field_str(call->args, "url"));
	g_autoptr(GError) err = NULL;
	fetch->download = download_start(call->desk->http,
	    &(DownloadRequest){
	        .url = field_str(call->args, "url"),
	        .private = host_list(config, "private"),
	        .only = confined ? host_list(config, "allow") : NULL,
	        .done = on_downloaded,
	        .data = fetch,
	    },
	    &err);
	if (err)
		fail_fetch(fetch, err->message, false);
}

const Builtin fetch_builtin = {
	.name = FETCH_TOOL,
	.description = "Read a public web page, feed, image or PDF. Copy a link exactly: "
	               "other URLs may need approval.",
	.parameters = parameters,
	.risk = RISK_READ,
	.assess = assess,
	.run = run,
};

static bool
check(Config *config, GError **err)
{
	if (!yaml_check(config->yaml, "fetch", schema, err))
		return false;
	return (sites_check(host_list(config, "allow"), "fetch.allow", err) &&
	           sites_check(host_list(config, "private"), "fetch.private", err)) ||
	    yaml_blame(config->yaml, err);
}

const Part fetch_part = { .check = check };
