/*
 * search.c - the tool that searches memory and past threads.
 *
 * Showing outside content taints a thread for good, which is too high a price for
 * a stray hit. So a clean thread sees it only when it asks to, or when that is
 * where the answer is; otherwise it learns only that there is some. Private text
 * would keep all that the thread writes out of git, so it is only named unless asked for.
 */
#include <string.h>

#include "base/file.h"
#include "base/text.h"
#include "daemon/memory/agenda.h"
#include "daemon/memory/index_sync.h"
#include "daemon/tools/call.h"
#include "memory/place.h"

#define HITS 6
#define PAGE_SIZE (12 * KIB)
#define PAGE_STRETCHES 100

typedef struct {
	Call *call; /* NULL once abandoned; not for the worker */
	char *query, *asker;
	Time since;
	gint64 after_id;
	Scope scope;
	bool automatic_scope; /* the model chose no scope, and its thread is clean */
	guint withheld;
	bool shows_private;
	bool skipped_private; /* the replay leaves out private stretches */
	SearchResults *found;
} SearchCall;

static void
search_call_free(void *data)
{
	SearchCall *search = data;
	if (search->call)
		search->call->abandon = NULL;
	g_clear_pointer(&search->found, search_results_free);
	g_free(search->query);
	g_free(search->asker);
	g_free(search);
}

static void
abandon(void *data)
{
	((SearchCall *)data)->call = NULL;
}

static guint
count_external(const GPtrArray *hits)
{
	guint count = 0;
	for (guint i = 0; i < hits->len; i++)
		count += ((const Hit *)hits->pdata[i])->trust == TRUST_EXTERNAL;
	return count;
}

static bool
find_skipped(SearchCall *search, Lookup lookup, GError **err)
{
	lookup.changed = (char *[]){ NULL };
	lookup.privacy = PRIVACY_PRIVATE;
	lookup.limit = 1;
	g_autoptr(SearchResults) found = search_find(&lookup, err);
	search->skipped_private = found && found->hits->len;
	return found;
}

static bool
run_query(Lookup *lookup, void *data, GError **err)
{
	SearchCall *search = data;
	Lookup own = *lookup;
	own.query = search->query;
	own.asker = search->asker;
	own.since = search->since;
	own.after_id = search->after_id;
	own.scope = search->scope;
	own.privacy = search->shows_private ? PRIVACY_PRIVATE : PRIVACY_PUBLIC;
	own.limit = search->query ? HITS : PAGE_STRETCHES + 1;
	if (!(search->found = search_find(&own, err)))
		return false;

	if (!search->query && !search->shows_private)
		return find_skipped(search, own, err);

	const GPtrArray *hits = search->found->hits;
	if (!search->automatic_scope || !count_external(hits))
		return true;
	const Hit *best = hits->pdata[0];
	if (best->trust == TRUST_EXTERNAL && best->firm)
		return true;
	search->withheld = count_external(hits);
	search_results_free(search->found);
	char *nothing[] = { NULL };
	own.changed = nothing;
	own.scope = SCOPE_CLEAN;
	return (search->found = search_find(&own, err));
}

/* A hit's text is indented, so that none of it can pass for another hit's heading. */
static void
append_hit(GString *out, const Hit *hit, bool shows_private, GTimeZone *zone)
{
	/* The name of an excerpt's thread may have come from outside. */
	g_autofree char *valid =
	    g_utf8_make_valid(hit->excerpt ? "a thread" : hit->path, -1);
	g_autofree char *path = text_line(valid, 1024);
	g_autofree char *date = time_format_as(hit->date, zone, "%F");
	bool in_memory = g_str_has_prefix(path, MEMORY_DIR "/");
	g_string_append_printf(out, "%s%s:%" G_GINT64_FORMAT " (%s, %s)\n",
	    in_memory ? "/memories" : "", path + (in_memory ? strlen(MEMORY_DIR) : 0),
	    hit->line, date, trust_name(hit->trust));
	if (hit->private && !shows_private) {
		g_string_append(out,
		    in_memory ? "  (private: view it, if you need it)\n"
		              : "  (private: pass private: true, if you need it)\n");
		return;
	}
	g_auto(GStrv) lines = g_strsplit(hit->text, "\n", -1);
	for (char **line = lines; *line; line++)
		if (**line)
			g_string_append_printf(out, "  %s\n", *line);
}

static char *
describe(const SearchCall *search, Outcome *labels, GTimeZone *zone)
{
	GString *out = g_string_new(NULL);
	const GPtrArray *hits = search->found->hits;
	guint shown = 0;
	while (shown < MIN(hits->len, PAGE_STRETCHES) &&
	    (!shown || search->query ||
	        out->len + strlen(((const Hit *)hits->pdata[shown])->text) < PAGE_SIZE)) {
		const Hit *hit = hits->pdata[shown++];
		append_hit(out, hit, search->shows_private, zone);
		labels->private |= hit->private && search->shows_private;
		labels->external |= hit->trust == TRUST_EXTERNAL;
		/* A tainted stretch or message may hold mail, or what a tool has read. */
		labels->personal |= hit->trust == TRUST_EXTERNAL &&
		    (path_within(hit->path, THREADS_DIR) ||
		        path_within(hit->path, SENT_DIR));
	}

	if (!shown)
		g_string_append(
		    out, search->query ? "Nothing found.\n" : "Nothing since then.\n");
	if (shown < hits->len) {
		const Hit *last = hits->pdata[shown - 1];
		g_autofree char *time = time_format(last->date, NULL);
		g_string_append_printf(out,
		    "For more, pass since: \"%s#%" G_GINT64_FORMAT "\"\n", time,
		    last->id);
	}
	if (search->found->unread)
		g_string_append_printf(out,
		    "%u documents are not read yet, and were not searched.\n",
		    search->found->unread);
	if (search->skipped_private)
		g_string_append(
		    out, "Private stretches are left out; private: true replays them.\n");
	if (search->withheld)
		g_string_append_printf(out,
		    "%u weaker match%s in outside content not shown; pass external: true if you need it.\n",
		    search->withheld, search->withheld == 1 ? "" : "es");
	return g_strchomp(g_string_free(out, FALSE));
}

static void
on_found(const GError *err, void *data)
{
	SearchCall *search = data;
	Call *call = g_steal_pointer(&search->call);
	if (!call)
		return;
	call->abandon = NULL;
	if (err) {
		call_fail(call, "cannot search: %s", err->message);
		return;
	}
	Outcome outcome = { 0 };
	g_autofree char *text = describe(search, &outcome, call->desk->config->zone);
	outcome.text = text;
	call_finish(call, &outcome);
}

/* A duration, a time, or the "TIME#ID" with which a page ended. */
static bool
read_since(SearchCall *search, const char *since, Desk *desk, GError **err)
{
	g_auto(GStrv) parts = g_strsplit(since, "#", 2);
	GTimeSpan span = 0;
	if (parts[1])
		search->after_id = g_ascii_strtoll(parts[1], NULL, 10);
	if (!duration_parse(parts[0], &span, NULL))
		return time_parse(parts[0], desk->config->zone, &search->since, err);
	search->since = desk_now(desk) - span;
	return true;
}

static void
choose_scope(SearchCall *search, const Call *call)
{
	const json_t *external = json_object_get(call->args, "external");
	if (!search->query)
		search->scope = json_is_true(external) ? SCOPE_EXTERNAL : SCOPE_CLEAN;
	else if (json_is_false(external))
		search->scope = SCOPE_CLEAN;
	else
		search->automatic_scope = !json_is_true(external) && !call->tainted;
}

/* What the briefing only counts, at the price of the labels that the call names. */
static void
show_agenda(Call *call)
{
	Outcome outcome = { .external = field_bool(call->args, "external"),
		.private = field_bool(call->args, "private") };
	if (!outcome.external && !outcome.private) {
		call_fail(call, "give a query, or since");
		return;
	}
	g_autofree char *lines = agenda_text(call->desk, call->thread,
	    (Labels){
	        outcome.external || call->tainted, outcome.private || call->private });
	g_autofree char *text =
	    g_strconcat("Open now:\n", *lines ? lines : "Nothing.", NULL);
	outcome.text = text;
	call_finish(call, &outcome);
}

static void
run(Call *call)
{
	const char *query = field_str(call->args, "query");
	const char *since = field_str(call->args, "since");
	g_autofree SearchCall *search = g_new0(SearchCall, 1);
	g_autoptr(GError) err = NULL;
	if (text_is_blank(query) && text_is_blank(since)) {
		show_agenda(call);
		return;
	}
	if (!text_is_blank(since) && !read_since(search, since, call->desk, &err)) {
		call_fail(call, "since: %s", err->message);
		return;
	}
	search->call = call;
	search->query = text_is_blank(query) ? NULL : g_strdup(query);
	search->asker = layout_transcript(call->thread);
	search->shows_private = field_bool(call->args, "private");
	choose_scope(search, call);
	call->abandon = abandon;
	call->work = search;
	search_submit(
	    call->desk, run_query, on_found, g_steal_pointer(&search), search_call_free);
}

const Builtin search_builtin = {
	.name = "search",
	.description =
	    "Search memory and past threads. since (24h or a time) alone replays threads. external, private: show such text.",
	/* clang-format off */
	.parameters = JSON_TEXT({"type": "object", "properties": {
		"query": {"type": "string"},
		"since": {"type": "string"},
		"external": {"type": "boolean"},
		"private": {"type": "boolean"}
	}}),
	/* clang-format on */
	.risk = RISK_READ,
	.run = run,
};
