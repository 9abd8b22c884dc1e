#include "daemon/outbox/chat_parts.h"

#include "base/id.h"

#define PART_ROWS "chat-part/"
#define COUNT_ROW "chat-ring"
#define REMEMBERED 10000

void
chat_part_put(Desk *desk, const char *user, const char *ref, json_t *part)
{
	g_autoptr(json_t) count = table_get(desk->table, COUNT_ROW);
	g_autofree char *place = g_strdup_printf(
	    "chat-ring/%d", (int)(json_integer_value(count) % REMEMBERED));
	g_autoptr(json_t) oldest = table_get(desk->table, place);
	g_autofree char *key = id_subkey(PART_ROWS, user, ref);
	if (json_is_string(oldest))
		store_delete(desk->store, json_string_value(oldest));
	store_put(desk->store, key, part);
	store_put(desk->store, place, json_string(key));
	store_put(desk->store, COUNT_ROW, json_integer(json_integer_value(count) + 1));
}

/* Older desks have Telegram's parts in slots, by their number. */
static json_t *
get_numbered(const Desk *desk, const char *user, gint64 number)
{
	g_autofree char *key =
	    g_strdup_printf("outbox-chat/%s/%d", user, (int)(number % REMEMBERED));
	g_autoptr(json_t) row = table_get(desk->table, key);
	return field_int(row, "number") == number ? g_steal_pointer(&row) : NULL;
}

json_t *
chat_part_get(const Desk *desk, const char *user, const char *ref)
{
	if (!ref)
		return NULL;
	g_autofree char *key = id_subkey(PART_ROWS, user, ref);
	return table_get(desk->table, key)
	    ?: get_numbered(desk, user, g_ascii_strtoll(ref, NULL, 10));
}
