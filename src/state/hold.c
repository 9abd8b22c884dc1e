#include "state/hold.h"

#include <string.h>

#include "base/id.h"

#define ASKED "limit/"

/* A name follows those that end in a slash. */
static const char *const spellings[] = {
	[HOLD_DAY] = "day",
	[HOLD_TIMER] = "timer/",
	[HOLD_THREAD] = "thread/",
	[HOLD_RUN] = "run/",
	[HOLD_LOCKOUT] = "lockout",
	[HOLD_TRANSCRIPT] = "transcript",
	[HOLD_LOGIN] = "login",
};

char *
hold_to_text(Hold hold)
{
	return hold.kind ? g_strconcat(spellings[hold.kind], hold.name, NULL) : NULL;
}

Hold
hold_from_text(const char *text)
{
	for (HoldKind kind = HOLD_DAY; text && kind < G_N_ELEMENTS(spellings); kind++) {
		if (!g_str_has_prefix(text, spellings[kind]))
			continue;
		const char *name = text + strlen(spellings[kind]);
		return (Hold){ kind, *name ? name : NULL };
	}
	return NO_HOLD;
}

bool
hold_equal(Hold a, Hold b)
{
	return a.kind == b.kind && g_strcmp0(a.name, b.name) == 0;
}

static char *
asked_key(Hold hold)
{
	g_autofree char *text = hold_to_text(hold);
	return id_key(ASKED, text);
}

bool
hold_was_asked(const Table *table, Hold hold, const char *day)
{
	g_autofree char *key = asked_key(hold);
	g_autoptr(json_t) asked = table_get(table, key);
	return asked && (!day || g_strcmp0(json_string_value(asked), day) == 0);
}

void
hold_set_asked(Store *store, Hold hold, const char *day)
{
	g_autofree char *key = asked_key(hold);
	if (day)
		store_put(store, key, json_string(day));
	else
		store_delete(store, key);
}

void
hold_reset_asked(Store *store)
{
	/* The rows stay, so that the requests still open are withdrawn first. */
	g_autoptr(GPtrArray) rows = table_rows(store_table(store), ASKED, 0);
	for (guint i = 0; i < rows->len; i++)
		store_put(store, ((const Row *)rows->pdata[i])->key, json_string(""));
}
