/*
 * fetch.c - the fetch tool: download, extract, and hand the text to the model.
 *
 * A URL is a way out for data. So a tainted thread goes unasked only to the hosts
 * of fetch.allow, and to the URLs of tools/urls.h.
 */
#include <string.h>

#include "base/charset.h"
#include "base/doctype.h"
#include "base/text.h"
#include "daemon/events/spill.h"
#include "daemon/memory/documents.h"
#include "daemon/outbox/send.h"
#include "daemon/run/outage.h"
#include "daemon/tools/pages.h"
#include "daemon/tools/urls.h"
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
	"properties": {"url": {"type": "string"}, "part": {"type": "integer"}},
	"required": ["url"]
});
/* clang-format on */

typedef struct {
	Call *call;
	Download *download;
	Extraction *extraction;
	char *remark; /* on what became of the request, before the text */
	GBytes *body;
	char *name; /* of its file */
	char *page; /* in references to its links */
	bool binary;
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

/* A reference that could be resolved is a URL by now. */
static bool
check_call(const Call *call, GError **err)
{
	const char *url = field_str(call->args, "url");
	return !pages_is_reference(url) ||
	    fail(err, EX_USAGE,
	        "Cannot fetch it: %s is no link of a page at hand; fetch its page again.",
	        url);
}

static void
assess(const Call *call, Assessment *assessment)
{
	/* A malformed URL fails when it runs, so nobody is asked about it. */
	const char *url = field_str(call->args, "url");
	g_autoptr(Site) site = site_of_url(url, NULL);
	g_autofree char *kept = pages_show_kept(call);
	if (site && !kept && !is_allowed(call))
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
	g_bytes_unref(fetch->body);
	g_free(fetch->name);
	g_free(fetch->page);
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
	Call *call = fetch->call;
	g_autofree char *whole = g_strconcat(fetch->remark, text, NULL);
	g_autofree char *redacted = secrets_redact(call->desk->secrets, whole);
	g_autoptr(json_t) seen = json_object();
	g_autofree char *part = pages_show(call, fetch->page, redacted, seen);
	g_autofree char *page = quote_page(field_str(call->args, "url"), part);
	finish(fetch,
	    &(Outcome){ .text = page,
	        .external = true,
	        .media = media,
	        .seen = json_object_size(seen) ? seen : NULL });
}

/* Keeps the download as it came. text, if any, follows the line that says so. */
static void
show_with_file(FetchCall *fetch, const char *text)
{
	g_autoptr(json_t) media = json_array();
	g_autofree char *line = spill_file(
	    fetch->call->desk, fetch->name, fetch->body, media, fetch->call->private);
	g_autofree char *both = g_strconcat(line, text ? "\n" : NULL, text, NULL);
	show(fetch, both, media);
}

static void
on_extracted(const Extracted *result, void *data)
{
	FetchCall *fetch = data;
	fetch->extraction = NULL;
	documents_report(fetch->call->desk, result);
	g_autofree char *text = documents_text(result);
	if (fetch->binary || result->replaced)
		show_with_file(fetch, text);
	else if (result->error)
		fail_fetch(fetch, result->error->message, true);
	else
		show(fetch, text, NULL);
}

static bool
is_text(const Document *document, const char *name)
{
	const char *kind = doctype_of(document->body, document->type, name);
	if (kind)
		return doctype_is_text(kind);
	g_autofree char *type =
	    g_ascii_strdown(document->type, strcspn(document->type, "; "));
	if (g_str_has_prefix(type, "text/") || g_str_has_suffix(type, "xml") ||
	    g_str_has_suffix(type, "json") || strcasestr(document->type, "charset="))
		return true;
	g_auto(Decoded) decoded = charset_is_text(document->body)
	    ? charset_decode_bytes(document->body, NULL)
	    : (Decoded){ 0 };
	return decoded.text && !decoded.remark;
}

static void
read_download(FetchCall *fetch, const Document *document)
{
	Desk *desk = fetch->call->desk;
	fetch->name = download_name(document);
	fetch->body = g_bytes_ref(document->body);
	fetch->page = pages_new_name(fetch->call, document->body);
	fetch->binary = !is_text(document, fetch->name);
	if (fetch->binary && document->cut)
		fail_fetch(fetch, "it is no text, and larger than 10 MiB", false);
	else if (fetch->binary &&
	    !doctype_is_convertible(
	        documents_converters(desk), fetch->body, document->type, fetch->name))
		show_with_file(fetch, NULL);
	else
		fetch->extraction = documents_extract(desk,
		    (ExtractRequest){ .bytes = fetch->body,
		        .name = fetch->name,
		        .type = document->type,
		        .url = document->url,
		        .page = fetch->page,
		        .done = on_extracted,
		        .data = fetch });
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
	read_download(fetch, document);
}

static void
run(Call *call)
{
	g_autofree char *kept = pages_show_kept(call);
	if (kept) {
		g_autofree char *page = quote_page(field_str(call->args, "url"), kept);
		call_finish(call, &(Outcome){ .text = page, .external = true });
		return;
	}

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
	.description =
	    "Read a public web page, feed, image or document. Copy a link exactly: "
	    "other URLs may need approval.",
	.parameters = parameters,
	.risk = RISK_READ,
	.check = check_call,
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
