#include "daemon/tools/more_tools.h"

#include <string.h>

#include "base/file.h"
#include "base/text.h"
#include "tools/tool.h"

/* The budget for tools/. OpenAI's APIs take 128 tools, the built-in ones included. */
#define MOST_BYTES (12 * KIB)
#define MOST_TOOLS 100

#define NAMES_BYTES 5000

/* Of one answer. */
#define MOST_DESCRIBED 5
#define MOST_SUMMARIES 40

/* clang-format off */
static const char parameters[] = JSON_TEXT({
	"type": "object",
	"properties": {
		"describe": {"type": "string"},
		"call": {"type": "string"},
		"arguments": {"type": "object", "additionalProperties": true}
	}
});
/* clang-format on */

/* {start: [the rest of each name]}. An MCP server's tools all start with its name. */
static json_t *
group_names(const json_t *names)
{
	json_t *groups = json_object();
	for (size_t i = 0; i < json_array_size(names); i++) {
		const char *name = json_string_value(json_array_get(names, i));
		const char *mark = strchr(name, '_');
		g_autofree char *start =
		    g_strndup(name, mark && mark[1] ? mark + 1 - name : 0);
		if (!json_object_get(groups, start))
			json_object_set_new(groups, start, json_array());
		json_array_append_new(
		    json_object_get(groups, start), json_string(name + strlen(start)));
	}
	return groups;
}

/* Up to each names of every group. Returns how many it has listed. */
static size_t
list_groups(GString *out, json_t *groups, size_t each)
{
	size_t listed = 0;
	const char *start;
	json_t *rests;
	g_string_truncate(out, 0);
	json_object_foreach(groups, start, rests) {
		bool braces = *start && json_array_size(rests) > 1;
		size_t count = MIN(json_array_size(rests), each);
		if (each == 1 && out->len > NAMES_BYTES)
			break;
		g_string_append_printf(out, " %s%s", start, braces ? "{" : "");
		for (size_t i = 0; i < count; i++)
			g_string_append_printf(out, "%s%s",
			    !i           ? ""
			        : braces ? ","
			                 : " ",
			    json_string_value(json_array_get(rests, i)));
		g_string_append(out, braces ? "}" : "");
		listed += count;
	}
	return listed;
}

static json_t *
offer_for(const json_t *names)
{
	g_autoptr(json_t) groups = group_names(names);
	g_autoptr(GString) list = g_string_new(NULL);
	size_t each = json_array_size(names), listed = list_groups(list, groups, each);
	while (list->len > NAMES_BYTES && each > 1) {
		each -= 1 + each / 32;
		listed = list_groups(list, groups, each);
	}
	if (listed < json_array_size(names))
		g_string_append_printf(list, ", and %zu that a search finds",
		    json_array_size(names) - listed);
	return json_pack("{ss so so}", "name", MORE_TOOLS, "description",
	    json_sprintf(
	        "Your other tools. First `describe` them, by full names or by words to search for; "
	        "then `call` one by name, with its `arguments`. They are:%s",
	        list->str),
	    "parameters", json_loads(parameters, 0, NULL));
}

typedef struct {
	size_t bytes, count;
} Load;

static void
add_load(Load *load, const json_t *offer)
{
	g_autofree char *text = json_to_text(offer);
	load->bytes += strlen(text);
	load->count++;
}

static bool
is_over_budget(const Load *load)
{
	return load->bytes > MOST_BYTES || load->count > MOST_TOOLS;
}

json_t *
more_tools_offer(const GPtrArray *tools, const json_t *offers)
{
	g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
	for (guint i = 0; i < tools->len; i++)
		g_hash_table_insert(
		    by_name, ((Tool *)tools->pdata[i])->name, tools->pdata[i]);
	Load own = { 0 }, all = { 0 };
	size_t i;
	json_t *offer;
	json_array_foreach(offers, i, offer) {
		const Tool *tool = g_hash_table_lookup(by_name, field_str(offer, "name"));
		if (tool)
			add_load(&all, offer);
		if (tool && !tool->mcp)
			add_load(&own, offer);
	}

	/* The tools that the owner chose one by one are the last to give way. */
	json_t *kept = json_array();
	g_autoptr(json_t) named = json_array();
	json_array_foreach(offers, i, offer) {
		const Tool *tool = g_hash_table_lookup(by_name, field_str(offer, "name"));
		if (tool && is_over_budget(tool->mcp ? &all : &own))
			json_array_append(named, json_object_get(offer, "name"));
		else
			json_array_append(kept, offer);
	}
	if (json_array_size(named))
		json_array_append_new(kept, offer_for(named));
	return kept;
}

typedef struct {
	const json_t *offer;
	int score;
} ScoredOffer;

#define NAMED 1000 /* the score of a tool whose whole name is given */

static int
score_of(const json_t *offer, char **words)
{
	const char *name = field_str(offer, "name");
	int score = 0;
	for (; *words; words++) {
		if (g_ascii_strcasecmp(name, *words) == 0 &&
		    (strchr(name, '_') || !words[1]))
			return NAMED;
		if (**words)
			score += 2 * (strcasestr(name, *words) != NULL) +
			    (strcasestr(field_str(offer, "description"), *words) != NULL);
	}
	return MIN(score, NAMED - 1);
}

static int
best_first(const void *a, const void *b)
{
	return ((const ScoredOffer *)b)->score - ((const ScoredOffer *)a)->score;
}

static GArray *
search(const Call *call, const json_t *offers, const char *query)
{
	g_autofree char *line = text_line(query, 1000);
	g_auto(GStrv) words = g_strsplit_set(line, " ,*{}[]\"", -1);
	GArray *matches = g_array_new(FALSE, FALSE, sizeof(ScoredOffer));
	for (size_t i = 0; i < json_array_size(offers); i++) {
		const json_t *offer = json_array_get(offers, i);
		ScoredOffer match = { offer, score_of(offer, words) };
		if (match.score &&
		    !builtin_find(call->desk->builtins, field_str(offer, "name")))
			g_array_append_val(matches, match);
	}
	g_array_sort(matches, best_first);
	return matches;
}

static void
append_match(GString *out, const json_t *offer, bool whole)
{
	const char *description = field_str(offer, "description");
	g_autofree char *summary = text_line(description, 100);
	g_string_append_printf(
	    out, "%s: %s\n", field_str(offer, "name"), whole ? description : summary);
	if (!whole)
		return;
	json_append_text(
	    g_string_append(out, "Arguments: "), json_object_get(offer, "parameters"));
	g_string_append(out, "\n\n");
}

void
more_tools_describe(Call *call, const json_t *offers)
{
	const char *query = field_str(call->args, "describe");
	if (text_is_blank(query) || !text_is_blank(field_str(call->args, "call"))) {
		call_fail(call,
		    "Nothing ran. Give {\"describe\": \"names or words\"}, or {\"call\": \"name\", \"arguments\": {...}}.");
		return;
	}
	g_autoptr(GArray) matches = search(call, offers, query);
	const ScoredOffer *match = (const ScoredOffer *)matches->data;
	g_autoptr(GString) out =
	    g_string_new(matches->len ? "" : "No tool matches; try other words.");
	guint shown = 0;
	for (; shown < MIN(matches->len, MOST_SUMMARIES); shown++) {
		bool named = match[shown].score == NAMED;
		if (!named && match[0].score == NAMED)
			break;
		append_match(out, match[shown].offer, named || shown < MOST_DESCRIBED);
	}
	if (shown == MOST_SUMMARIES && matches->len > shown)
		g_string_append_printf(
		    out, "%u more match; give better words.", matches->len - shown);
	call_finish(call, &(Outcome){ .text = g_strchomp(out->str) });
}
