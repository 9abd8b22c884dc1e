#include "state/lockout_row.h"

#include "base/id.h"

#define PREFIX "lockout/"

static Lockout *
from_json(json_t *row)
{
	Lockout lockout = { .name = field_str(row, "name"),
		.error = field_str(row, "error"),
		.fingerprint = field_str(row, "fingerprint"),
		.until = field_int(row, "until"),
		.failures = (int)field_int(row, "failures"),
		.threads = json_object_get(row, "threads"),
		.doubtful = field_bool(row, "doubtful"),
		.others_wait = field_bool(row, "others_wait"),
		.others_until = field_int(row, "others_until"),
		.row = json_incref(row) };
	return g_memdup2(&lockout, sizeof lockout);
}

Lockout *
lockout_row_get(const Table *table, const char *name)
{
	g_autofree char *key = id_key(PREFIX, name);
	g_autoptr(json_t) row = table_get(table, key);
	return row ? from_json(row) : NULL;
}

void
lockout_free(Lockout *lockout)
{
	json_decref(lockout->row);
	g_free(lockout);
}

GPtrArray *
lockout_rows(const Table *table)
{
	GPtrArray *lockouts =
	    g_ptr_array_new_with_free_func((GDestroyNotify)lockout_free);
	g_autoptr(GPtrArray) rows = table_rows(table, PREFIX, 0);
	for (guint i = 0; i < rows->len; i++)
		g_ptr_array_add(
		    lockouts, from_json(((const Row *)rows->pdata[i])->value));
	return lockouts;
}

bool
lockout_row_has(const Table *table, const char *name)
{
	g_autofree char *key = id_key(PREFIX, name);
	return table_has(table, key);
}

void
lockout_row_put(Store *store, const Lockout *lockout)
{
	g_autofree char *key = id_key(PREFIX, lockout->name);
	store_put(store, key,
	    json_pack("{sI si ss ss ss sO* sb sb sI}", "until",
	        (json_int_t)lockout->until, "failures", lockout->failures, "error",
	        lockout->error, "fingerprint", lockout->fingerprint, "name",
	        lockout->name, "threads", lockout->threads, "doubtful", lockout->doubtful,
	        "others_wait", lockout->others_wait, "others_until",
	        (json_int_t)lockout->others_until));
}

void
lockout_row_delete(Store *store, const char *name)
{
	g_autofree char *key = id_key(PREFIX, name);
	store_delete(store, key);
}
