#include "daemon/timers/look.h"

#include <string.h>

#include "base/text.h"
#include "daemon/memory/documents.h"
#include "daemon/outbox/send.h"
#include "daemon/timers/watched.h"
#include "state/timer_row.h"
#include "state/timer_text.h"
#include "timers/changes.h"
#include "web/download.h"
#include "web/quote.h"
#include "web/sites.h"
#include "web/spelling.h"

#define AT_ONCE 4
#define MOST_LINKS 200 /* of one source's news */

/* A source may be down once without a word, if the next look is this near. */
#define SOON G_TIME_SPAN_HOUR

typedef struct {
	Look *look;
	char *url;
	json_t *row;  /* as stored; or empty */
	json_t *seen; /* the row for what has come now, if anything has */
	Download *download;
	Extraction *extraction;
	bool binary;
	char *news, *snapshot;
	GError *error;
} Source;

struct Look {
	Desk *desk;
	char *name;
	bool private, confined;
	GPtrArray *sources;
	guint started, ended;
	guint idle;
	Looked *done;
	void *data;
};

static void advance(Look *look);

static void
source_free(void *data)
{
	Source *source = data;
	g_clear_pointer(&source->download, download_cancel);
	g_clear_pointer(&source->extraction, extract_cancel);
	g_clear_error(&source->error);
	json_decref(source->row);
	json_decref(source->seen);
	g_free(source->url);
	g_free(source->news);
	g_free(source->snapshot);
	g_free(source);
}

void
look_free(Look *look)
{
	g_clear_handle_id(&look->idle, g_source_remove);
	g_ptr_array_unref(look->sources);
	g_free(look->name);
	g_free(look);
}

static void
end_source(Source *source)
{
	source->look->ended++;
	advance(source->look);
}

/* entries is NULL for a page. The first sight of a source is no news. */
static void
compare(Source *source, const char *text, const json_t *entries)
{
	Look *look = source->look;
	if (field_bool(source->row, "feed") && !entries) {
		fail(&source->error, EX_TEMPFAIL, "it is no longer a feed");
		return;
	}
	g_autofree char *before = watched_snapshot(look->desk, look->name, source->url);
	bool was_feed = field_bool(source->row, "feed");
	field_set_flag(source->seen, "feed", entries != NULL);
	source->news = entries ? changes_in_feed(before && was_feed ? before : "",
	                             entries, &source->snapshot)
	                       : changes_in_page(before ?: "", text, &source->snapshot);
	if (!before && !field_bool(source->row, "absent"))
		g_clear_pointer(&source->news, g_free);
	if (g_strcmp0(before, source->snapshot) == 0)
		g_clear_pointer(&source->snapshot, g_free);
}

static void
on_extracted(const Extracted *result, void *data)
{
	Source *source = data;
	Desk *desk = source->look->desk;
	source->extraction = NULL;
	documents_report(desk, result);
	g_autofree char *text = result->error ? NULL
	    : source->binary && (result->replaced || text_is_blank(result->text))
	    ? g_strdup_printf("[A file that is no text, with the digest %s]",
	          field_str(source->seen, "body"))
	    : secrets_redact(desk->secrets, result->text);
	if (text)
		compare(source, text, result->entries);
	else
		source->error = g_error_copy(result->error);
	end_source(source);
}

static void
on_downloaded(const Document *document, const GError *err, void *data)
{
	Source *source = data;
	source->download = NULL;
	if (err)
		source->error = g_error_copy(err);
	if (err || document->unchanged) {
		end_source(source);
		return;
	}
	g_autofree char *body = text_digest(
	    g_bytes_get_data(document->body, NULL), g_bytes_get_size(document->body));
	source->seen = json_pack("{ss}", "body", body);
	field_set_str(source->seen, "url", document->url);
	field_set_str(source->seen, "etag", document->etag);
	field_set_str(source->seen, "modified", document->modified);
	if (field_is(source->row, "body", body)) {
		field_set_flag(source->seen, "feed", field_bool(source->row, "feed"));
		end_source(source);
		return;
	}
	g_autofree char *name = download_name(document);
	source->binary = !bytes_are_text(document->body);
	source->extraction = documents_extract(source->look->desk,
	    (ExtractRequest){ .bytes = document->body,
	        .name = name,
	        .type = document->type,
	        .url = document->url,
	        .entries = true,
	        .done = on_extracted,
	        .data = source });
}

static void
start_source(Source *source)
{
	Look *look = source->look;
	const json_t *config = config_get(look->desk->config, "fetch");
	json_t *allow = json_object_get(config, "allow");
	g_autoptr(Site) site = site_of_url(source->url, NULL);
	source->download = download_start(look->desk->http,
	    &(DownloadRequest){
	        .url = source->url,
	        .private = json_object_get(config, "private"),
	        .only = look->confined && site && sites_have(allow, site) ? allow : NULL,
	        .known = source->row,
	        .done = on_downloaded,
	        .data = source,
	    },
	    &source->error);
	look->ended += !source->download;
}

static void
add_news(GString *out, json_t *links, const Source *source)
{
	g_string_append_printf(out, "%s%s <%s>:\n%s", out->len ? "\n\n" : "",
	    field_bool(source->seen, "feed") ? "New entries in"
	                                     : "Lines that went (-) and came (+) in",
	    source->url, source->news);
	strings_add(links, source->url);
	g_autoptr(json_t) found = spelling_find_urls(source->news, false);
	for (size_t i = 0; i < MIN(json_array_size(found), MOST_LINKS); i++) {
		const char *url = json_string_value(json_array_get(found, i));
		if (!quote_may_be_echo(url, source->url))
			json_array_append(links, json_array_get(found, i));
	}
}

static void
finish(Look *look)
{
	g_autoptr(GString) news = g_string_new(NULL), errors = g_string_new(NULL);
	g_autoptr(json_t) links = json_array();
	for (guint i = 0; i < look->sources->len; i++) {
		const Source *source = look->sources->pdata[i];
		if (source->news)
			add_news(news, links, source);
		if (source->error)
			g_string_append_printf(errors, "%s%s: %s",
			    errors->len ? "; " : "", source->url, source->error->message);
	}
	look->done(&(Findings){ news->len ? news->str : NULL, links,
	               errors->len ? errors->str : NULL },
	    look->data);
}

static void
advance(Look *look)
{
	while (
	    look->started < look->sources->len && look->started - look->ended < AT_ONCE)
		start_source(look->sources->pdata[look->started++]);
	if (look->ended == look->sources->len)
		finish(look);
}

static void
on_idle(void *data)
{
	Look *look = data;
	look->idle = 0;
	advance(look);
}

Look *
look_start(Desk *desk, const char *name, const json_t *fields, bool first, Looked *done,
    void *data)
{
	Look *look = g_new(Look, 1);
	*look = (Look){ .desk = desk,
		.name = g_strdup(name),
		.private = timer_is_stub(fields),
		.confined = field_bool(fields, "confined"),
		.sources = g_ptr_array_new_with_free_func(source_free),
		.idle = g_timeout_add_once(0, on_idle, look),
		.done = done,
		.data = data };
	g_autoptr(json_t) whole = timer_text_unseal(desk->table, fields);
	const json_t *urls = json_object_get(whole, "watch");
	for (size_t i = 0; i < json_array_size(urls); i++) {
		const char *url = json_string_value(json_array_get(urls, i));
		g_autoptr(json_t) row = watched_get(desk, name, url);
		if (first && row)
			continue;
		Source source = { .look = look,
			.url = g_strdup(url),
			.row = g_steal_pointer(&row) ?: json_object() };
		g_ptr_array_add(look->sources, g_memdup2(&source, sizeof source));
	}
	return look;
}

/* A notice is in the daemon's words, so it takes no error that a redirect has shaped. */
static const char *
reason_of(const Source *source, const Site *site)
{
	const char *why = source->error->message;
	g_autofree char *own = site ? g_strconcat(site->host, " is ", NULL) : NULL;
	return !own || g_str_has_prefix(why, own) || g_str_has_prefix(why, "HTTP ")
	    ? why
	    : "its answer is of no use";
}

static void
tell_down(const Source *source, const char *cause)
{
	Look *look = source->look;
	g_autoptr(Site) site = site_of_url(source->url, NULL);
	/* The URL of a private timer, or one that a stranger may have chosen, stays out.
	 */
	const char *what = look->private || look->confined ? "a source" : source->url;
	messages_notice(look->desk, NULL, cause,
	    "The timer %s cannot read %s%s%s. It tries again at each slot, and "
	    "'nightdesk timers %s' shows how that goes.",
	    look->name, what, what == source->url ? ": " : "",
	    what == source->url ? reason_of(source, site) : "", look->name);
}

static void
commit_failure(Source *source, const char *cause)
{
	Look *look = source->look;
	Time next = timer_row_next(look->desk->table, look->name);
	bool passing = error_status(source->error) == EX_TEMPFAIL &&
	    !field_bool(source->row, "failed") && next &&
	    next - desk_now(look->desk) <= SOON;
	if (!passing && !messages_has_told(look->desk, cause))
		tell_down(source, cause);
	field_set_flag(source->row, "failed", true);
	field_set_flag(
	    source->row, "absent", g_str_equal(source->error->message, "HTTP 404"));
	watched_put(look->desk, look->name, source->url, source->row, NULL);
}

void
look_commit(Look *look, bool reported)
{
	for (guint i = 0; i < look->sources->len; i++) {
		Source *source = look->sources->pdata[i];
		g_autofree char *cause = watched_cause(look->name, source->url);
		if (source->error) {
			commit_failure(source, cause);
			continue;
		}
		messages_all_clear(look->desk, cause);
		json_object_del(source->row, "failed");
		if (reported || !source->news)
			watched_put(look->desk, look->name, source->url,
			    source->seen ?: source->row, source->snapshot);
	}
}
