#include "state/notice_row.h"

#include <string.h>

#include "base/id.h"
#include "base/text.h"

#define PREFIX "notice/"

bool
notice_row_put(Store *store, const char *cause, const char *text)
{
	g_autofree char *key = id_key(PREFIX, cause);
	g_autofree char *digest = text_digest(text, strlen(text));
	g_autoptr(json_t) last = table_get(store_table(store), key);
	if (g_strcmp0(json_string_value(last), digest) == 0)
		return false;
	store_put(store, key, json_string(digest));
	return true;
}

void
notice_row_delete(Store *store, const char *cause)
{
	g_autofree char *key = id_key(PREFIX, cause);
	store_delete(store, key);
}

bool
notice_row_has(const Table *table, const char *cause)
{
	g_autofree char *key = id_key(PREFIX, cause);
	return table_has(table, key);
}
