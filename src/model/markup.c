#include "model/markup.h"

#include <string.h>

#include "base/json.h"

/* Only so many of a kind are looked at, so that a text full of tags takes linear time. */
#define MOST_TAGS 16

static const struct {
	const char *open, *close;
} reasoning_tags[] = {
	{ "<think>", "</think>" },
	{ "<thinking>", "</thinking>" },
	{ "<thought>", "</thought>" },
	{ "<seed:think>", "</seed:think>" },
	{ "[THINK]", "[/THINK]" },
	{ "◁think▷", "◁/think▷" },
};

static const char *const call_tags[] = { "<tool_call>", "</tool_call>", "<tool_calls>",
	"<function=", "<function_call>", "<function_calls>",
	"<invoke name=", "<minimax:tool_call>", "[TOOL_CALLS]", "[TOOL_REQUEST]",
	"<|tool_call", "<|python_tag|>", "<｜tool▁call", "<｜DSML｜", "to=functions." };

/* Whether place lies between two runs of backticks of the same length. */
static bool
is_in_code(const char *text, const char *place)
{
	for (const char *open; (open = strchr(text, '`')) && open < place;) {
		size_t length = strspn(open, "`");
		const char *close = text = open + length;
		while ((close = strchr(close, '`')) && strspn(close, "`") != length)
			close += strspn(close, "`");
		/* One stray backtick opens nothing: a span ends within its line. */
		if (!close || (length < 3 && memchr(open, '\n', close - open)))
			continue;
		if (place < close)
			return true;
		text = close + length;
	}
	return false;
}

static const char *
find_outside_code(const char *text, const char *tag)
{
	const char *place = strstr(text, tag);
	for (int tries = 0; place && tries < MOST_TAGS;
	     tries++, place = strstr(place + 1, tag))
		if (!is_in_code(text, place))
			return place;
	return NULL;
}

static const char *
skip_space(const char *text)
{
	return text + strspn(text, " \t\r\n");
}

/* Erases from text the blocks of one kind. False if one begins the text and never ends.
 */
static bool
erase_blocks(
    GString *text, const char *open_tag, const char *close_tag, bool may_lack_start)
{
	for (int n = 0; n < MOST_TAGS; n++, may_lack_start = false) {
		const char *open = find_outside_code(text->str, open_tag);
		const char *close = open ? strstr(open, close_tag) : NULL;
		if (!open && may_lack_start &&
		    (close = find_outside_code(text->str, close_tag)))
			open = text->str;
		if (!close)
			return open != skip_space(text->str);
		if (open == skip_space(text->str))
			open = text->str;
		g_string_erase(
		    text, open - text->str, skip_space(close + strlen(close_tag)) - open);
	}
	return true;
}

char *
markup_without_reasoning(const char *text, bool may_lack_start)
{
	g_autoptr(GString) rest = g_string_new(text);
	for (size_t i = 0; i < G_N_ELEMENTS(reasoning_tags); i++)
		if (!erase_blocks(rest, reasoning_tags[i].open, reasoning_tags[i].close,
		        may_lack_start))
			return NULL;
	return g_string_free(g_steal_pointer(&rest), FALSE);
}

bool
markup_has_call(const char *text)
{
	for (size_t i = 0; i < G_N_ELEMENTS(call_tags); i++)
		if (find_outside_code(text, call_tags[i]))
			return true;
	return false;
}

char *
markup_bare_call(const char *text)
{
	text = skip_space(text);
	size_t size = strlen(text);
	if (g_str_has_prefix(text, "```") && strchr(text, '\n')) {
		text = skip_space(strchr(text, '\n'));
		size = (g_strrstr(text, "```") ?: text) - text;
	}
	g_autoptr(json_t) value =
	    *text == '{' || *text == '[' ? json_from_outside(text, size, NULL) : NULL;
	const json_t *call = json_array_get(value, 0) ?: value;
	call = json_object_get(call, "function") ?: call;
	return json_object_get(call, "arguments") || json_object_get(call, "parameters")
	    ? g_strdup(field_str(call, "name"))
	    : NULL;
}
