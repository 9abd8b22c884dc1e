#include "daemon/memory/instructions.h"

#include <string.h>

#include "base/conflict.h"
#include "base/text.h"
#include "daemon/outbox/send.h"
#include "memory/place.h"

#define LAST_GOOD_ROW "recall/instructions"

static char *
truncate_text(Desk *desk, size_t share, const char *text)
{
	const char *end = g_strrstr_len(text, (gssize)share, "\n");
	if (!end)
		end = g_utf8_prev_char(text + share + 1);
	int line = text_line_number(text, end + 1);

	messages_notice(desk, NULL, "instructions",
	    INSTRUCTIONS_FILE
	    " is longer than its share of the model's window, %zu bytes, so it is left out from line %d on. Shorten it, or move procedures to memory/skills/.",
	    share, line);
	return g_strdup_printf(
	    "%.*s\n[The instructions are too long, and are left out from line %d on. View /memories/instructions.md for the rest.]\n",
	    (int)(end - text), text, line);
}

/* Returns text. */
static char *
keep_good(Desk *desk, char *text)
{
	g_autofree char *redacted = secrets_redact(desk->secrets, text);
	g_autoptr(json_t) kept = table_get(desk->table, LAST_GOOD_ROW);
	if (g_strcmp0(json_string_value(kept), redacted) != 0)
		store_put(desk->store, LAST_GOOD_ROW, json_string(redacted));
	return text;
}

/* Either side of a conflict may be what the owner meant to take back. */
static char *
last_good(Desk *desk, size_t share, const char *text)
{
	g_autoptr(json_t) kept = table_get(desk->table, LAST_GOOD_ROW);
	messages_notice(desk, NULL, "instructions",
	    INSTRUCTIONS_FILE " has conflict markers. Until you resolve them, %s.",
	    kept ? "its last good version holds" : "the lines between them are left out");
	g_autofree char *rest = kept ? NULL : conflict_strip(text);
	return kept ? g_strdup(json_string_value(kept)) : text_clip(rest, share, NULL);
}

char *
instructions_read(Desk *desk, size_t share)
{
	g_autoptr(GError) err = NULL;
	g_autoptr(GBytes) bytes =
	    store_read(desk->store, INSTRUCTIONS_FILE, MAX_INSTRUCTIONS, &err);
	if (!bytes && !error_is_missing(err)) {
		messages_notice(desk, NULL, "instructions",
		    "The instructions are left out: %s. Make it a regular file, not a link.",
		    err->message);
		return g_strdup("[The owner's instructions could not be read.]\n");
	}
	int bad_line = 0;
	g_autofree char *text =
	    bytes ? text_decode_bytes(bytes, &bad_line) : g_strdup("");
	if (conflict_find(text))
		return last_good(desk, share, text);
	if (strlen(text) > share)
		return keep_good(desk, truncate_text(desk, share, text));
	if (bad_line)
		messages_notice(desk, NULL, "instructions",
		    INSTRUCTIONS_FILE ":%d: " NOT_UTF8, bad_line);
	else
		messages_all_clear(desk, "instructions");
	return keep_good(desk, g_steal_pointer(&text));
}
