/*
 * The search builtin.
 *
 * Showing outside content taints a thread for good, which is too high a price for
 * a stray hit. So a clean thread sees it only when it asks to, or when that is
 * where the answer is; otherwise it learns only that there is some.
 */
#include <string.h>

#include "base/file.h"
#include "base/text.h"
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
	bool cautious; /* the scope is left to us */
	guint withheld;
	SearchResults *found;
} Asking;

static void
asking_free(void *data)
{
	Asking *asking = data;
	if (asking->call)
		asking->call->abandon = NULL;
	g_clear_pointer(&asking->found, search_results_free);
	g_free(asking->query);
	g_free(asking->asker);
	g_free(asking);
}

static void
abandon(void *data)
{
	((Asking *)data)->call = NULL;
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
look(Lookup *lookup, void *data, GError **err)
{
	Asking *asking = data;
	Lookup own = *lookup;
	own.query = asking->query;
	own.asker = asking->asker;
	own.since = asking->since;
	own.after_id = asking->after_id;
	own.scope = asking->scope;
	own.limit = asking->query ? HITS : PAGE_STRETCHES + 1;
	if (!(asking->found = search_find(&own, err)))
		return false;

	const GPtrArray *hits = asking->found->hits;
	if (!asking->cautious || !count_external(hits))
		return true;
	const Hit *best = hits->pdata[0];
	if (best->trust == TRUST_EXTERNAL && best->firm)
		return true;
	asking->withheld = count_external(hits);
	search_results_free(asking->found);
	char *nothing[] = { NULL };
	own.changed = nothing;
	own.scope = SCOPE_CLEAN;
	return (asking->found = search_find(&own, err));
}

/* Its text is indented, so that none of it can pass for the heading of another. */
static void
append_hit(GString *out, const Hit *hit, GTimeZone *zone)
{
	g_autofree char *valid = g_utf8_make_valid(hit->path, -1);
	g_autofree char *path = text_line(valid, 1024);
	g_autofree char *date = time_format_as(hit->date, zone, "%F");
	bool in_memory = g_str_has_prefix(path, MEMORY_DIR "/");
	g_string_append_printf(out, "%s%s:%" G_GINT64_FORMAT " (%s, %s)\n",
	    in_memory ? "/memories" : "", path + (in_memory ? strlen(MEMORY_DIR) : 0),
	    hit->line, date, trust_name(hit->trust));
	g_auto(GStrv) lines = g_strsplit(hit->text, "\n", -1);
	for (char **line = lines; *line; line++)
		if (**line)
			g_string_append_printf(out, "  %s\n", *line);
}

static char *
describe(const Asking *asking, GTimeZone *zone)
{
	GString *out = g_string_new(NULL);
	const GPtrArray *hits = asking->found->hits;
	guint shown = 0;
	while (shown < MIN(hits->len, PAGE_STRETCHES) &&
	    (!shown || asking->query ||
	        out->len + strlen(((const Hit *)hits->pdata[shown])->text) < PAGE_SIZE))
		append_hit(out, hits->pdata[shown++], zone);

	if (!shown)
		g_string_append(
		    out, asking->query ? "Nothing found.\n" : "Nothing since then.\n");
	if (shown < hits->len) {
		const Hit *last = hits->pdata[shown - 1];
		g_autofree char *time = time_format(last->date, NULL);
		g_string_append_printf(out,
		    "For more, pass since: \"%s#%" G_GINT64_FORMAT "\"\n", time,
		    last->id);
	}
	if (asking->withheld)
		g_string_append_printf(out,
		    "%u weaker match%s in outside content not shown; pass external: true if you need it.\n",
		    asking->withheld, asking->withheld == 1 ? "" : "es");
	return g_strchomp(g_string_free(out, FALSE));
}

/* A passage is not the whole of a note, so it is only the folder that has been seen. */
static json_t *
seen_in(const GPtrArray *hits)
{
	for (guint i = 0; i < hits->len; i++)
		if (g_str_has_prefix(
		        ((const Hit *)hits->pdata[i])->path, PRIVATE_DIR "/"))
			return json_pack("{ss}", PRIVATE_DIR "/", "");
	return NULL;
}

static void
answer(const GError *err, void *data)
{
	Asking *asking = data;
	Call *call = g_steal_pointer(&asking->call);
	if (!call)
		return;
	call->abandon = NULL;
	if (err) {
		call_fail(call, "cannot search: %s", err->message);
		return;
	}
	g_autofree char *text = describe(asking, call->desk->config->zone);
	g_autoptr(json_t) seen = seen_in(asking->found->hits);
	call_finish(call,
	    &(Outcome){ .text = text,
	        .seen = seen,
	        .external = count_external(asking->found->hits) > 0 });
}

/* A duration, a time, or the "TIME#ID" with which a page ended. */
static bool
read_since(Asking *asking, const char *since, Desk *desk, GError **err)
{
	g_auto(GStrv) parts = g_strsplit(since, "#", 2);
	GTimeSpan span = 0;
	if (parts[1])
		asking->after_id = g_ascii_strtoll(parts[1], NULL, 10);
	if (!duration_parse(parts[0], &span, NULL))
		return time_parse(parts[0], desk->config->zone, &asking->since, err);
	asking->since = desk_now(desk) - span;
	return true;
}

static void
choose_scope(Asking *asking, const Call *call)
{
	const json_t *external = json_object_get(call->args, "external");
	if (!asking->query)
		asking->scope = json_is_true(external) ? SCOPE_EXTERNAL : SCOPE_CLEAN;
	else if (json_is_false(external))
		asking->scope = SCOPE_CLEAN;
	else
		asking->cautious = !json_is_true(external) && !call->tainted;
}

static void
run(Call *call)
{
	const char *query = field_str(call->args, "query");
	const char *since = field_str(call->args, "since");
	g_autofree Asking *asking = g_new0(Asking, 1);
	g_autoptr(GError) err = NULL;
	if (text_is_blank(query) && text_is_blank(since)) {
		call_fail(call, "give a query, or since");
		return;
	}
	if (!text_is_blank(since) && !read_since(asking, since, call->desk, &err)) {
		call_fail(call, "since: %s", err->message);
		return;
	}
	asking->call = call;
	asking->query = text_is_blank(query) ? NULL : g_strdup(query);
	asking->asker = layout_transcript(call->thread);
	choose_scope(asking, call);
	call->abandon = abandon;
	call->work = asking;
	search_submit(call->desk, look, answer, g_steal_pointer(&asking), asking_free);
}

const Builtin search_builtin = {
	.name = "search",
	.description =
	    "Search memory and past threads. since (24h or a time) alone replays threads. external: outside content.",
	/* clang-format off */
	.parameters = JSON_TEXT({"type": "object", "properties": {
		"query": {"type": "string"},
		"since": {"type": "string"},
		"external": {"type": "boolean"}
	}}),
	/* clang-format on */
	.risk = RISK_READ,
	.run = run,
};
