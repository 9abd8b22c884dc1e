/*
 * fetch.c - the fetch tool: download, extract, and hand the text to the model.
 *
 * A URL is a way out for data. So a tainted thread goes unasked only to the hosts
 * of fetch.allow, and to URLs that it cannot have made up.
 */
#include <string.h>

#include "base/layout.h"
#include "base/text.h"
#include "daemon/events/spill.h"
#include "daemon/outbox/send.h"
#include "daemon/tools/call.h"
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

/* The name under which a thread knows the URL that this whole text came from. */
static char *
seen_name(const char *text)
{
	g_autofree char *digest = text_digest(text, strlen(text));
	return g_strconcat("fetched/", digest, NULL);
}

/* A long page is kept whole in work/. Its links count until a tool changes that file. */
static bool
is_in_kept_page(const Call *call, const char *url, const char *result)
{
	const char *named = strstr(result, KEPT_DIR "/");
	if (!named)
		return false;
	g_autofree char *path = g_strndup(named, strcspn(named, "] \n"));
	g_autoptr(GBytes) bytes =
	    store_read(call->desk->store, path, DOWNLOAD_LIMIT, NULL);
	if (!bytes)
		return false;
	g_autofree char *text = text_decode_bytes(bytes, NULL);
	g_autofree char *name = quote_is_in_text(url, text) ? seen_name(text) : NULL;
	const char *asked = name ? thread_seen(call->context, name) : NULL;
	return asked && !quote_may_be_echo(url, asked);
}

static bool
is_quoted(const Call *call, const char *url)
{
	const json_t *words = thread_owner_words(call->context);
	for (size_t i = 0; i < json_array_size(words); i++)
		if (quote_is_in_text(url, json_string_value(json_array_get(words, i))))
			return true;
	g_autoptr(json_t) pages = thread_results_of(call->context, "fetch");
	for (size_t i = json_array_size(pages); i-- > 0;) {
		const char *result = json_string_value(json_array_get(pages, i));
		if (quote_is_in_page(url, result) || is_in_kept_page(call, url, result))
			return true;
	}
	return false;
}

/* Whether the model may have put something of its own into the URL. */
static bool
may_carry_data(const Call *call)
{
	return call->tainted &&
	    !(call->context && is_quoted(call, field_str(call->args, "url")));
}

static void
assess(const Call *call, Assessment *assessment)
{
	/* A malformed URL fails when it runs, so nobody is asked about it. */
	g_autoptr(Site) site = site_of_url(field_str(call->args, "url"), NULL);
	if (site && !sites_have(host_list(call->desk->config, "allow"), site) &&
	    may_carry_data(call))
		assessment->concern =
		    "this thread has read outside content, and the URL "
		    "came neither from you nor from a page that it fetched";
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
	call_finish(call, outcome);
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
	g_autofree char *kept = spill_text(desk, redacted);
	g_autofree char *body = g_strconcat(
	    fetch->remark, text_is_blank(kept) ? "[It has no text.]" : kept, NULL);
	const char *asked = field_str(fetch->call->args, "url");
	g_autofree char *page = quote_page(asked, body);
	g_autofree char *name = g_str_equal(kept, redacted) ? NULL : seen_name(redacted);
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
	    spill_file(fetch->call->desk, name, document->body, media);
	show(fetch, line, media);
}

/* The owner hears of a source that is down once, until it has been up again. */
static void
tell_owner(const Call *call, const GError *err)
{
	g_autoptr(Site) site = site_of_url(field_str(call->args, "url"), NULL);
	g_autofree char *cause = g_strdup_printf("fetch/%s:%d", site->host, site->port);
	if (!err)
		messages_all_clear(call->desk, cause);
	else if (error_status(err) == EX_TEMPFAIL)
		messages_notice(call->desk, call->thread, cause,
		    "%s is down: it could not be fetched from, so what relies on it may be "
		    "incomplete.",
		    site->host);
}

static void
on_downloaded(const Document *document, const GError *err, void *data)
{
	FetchCall *fetch = data;
	fetch->download = NULL;
	tell_owner(fetch->call, err);
	if (err) {
		/* The error is external: it may name a host that a redirect chose. */
		fail_fetch(fetch, err->message, true);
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
	bool confined = !call->approval && may_carry_data(call);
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
	.name = "fetch",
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
