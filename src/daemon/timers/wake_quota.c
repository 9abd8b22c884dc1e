#include "daemon/timers/wake_quota.h"

#include <string.h>

#include "base/id.h"
#include "base/text.h"

const char *
wake_quota_origin(const Call *call)
{
	return call->settings->origin ?: call->thread;
}

/* NULL if the calling thread is no origin, or the owner has not spoken in it. */
static char *
digest_of_owner_words(const Call *call)
{
	const json_t *words = call->context ? thread_owner_words(call->context) : NULL;
	if (!json_array_size(words) ||
	    !g_str_equal(wake_quota_origin(call), call->thread))
		return NULL;
	g_autofree char *text = json_to_text(words);
	return text_digest(text, strlen(text));
}

static void
forget_other_days(Desk *desk, const char *today)
{
	g_autoptr(GPtrArray) first = table_rows(desk->table, "wakes/", 1);
	if (!first->len || g_str_has_prefix(((Row *)first->pdata[0])->key, today))
		return;
	g_autoptr(GPtrArray) rows = table_rows(desk->table, "wakes/", 0);
	for (guint i = 0; i < rows->len; i++)
		store_delete(desk->store, ((Row *)rows->pdata[i])->key);
}

bool
wake_quota_take(const Call *call, const char *what, gint64 limit)
{
	Desk *desk = call->desk;
	g_autofree char *today =
	    time_format_as(desk_now(desk), desk->config->zone, "wakes/%F/");
	forget_other_days(desk, today);
	g_autofree char *key = id_key(today, wake_quota_origin(call));
	g_autofree char *words_digest = digest_of_owner_words(call);
	g_autoptr(json_t) row = table_get(desk->table, key);
	if (!row || (words_digest && !field_is(row, "heard", words_digest))) {
		json_decref(row);
		row = json_pack("{ss*}", "heard", words_digest);
	}
	if (field_int(row, what) >= limit)
		return false;
	json_object_set_new(row, what, json_integer(field_int(row, what) + 1));
	store_put(desk->store, key, g_steal_pointer(&row));
	return true;
}
