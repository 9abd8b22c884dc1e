#include "state/counter_row.h"
#include "base/number.h"

#define PREFIX "count/"

double
counter_row_get(const Table *table, const char *name)
{
	g_autofree char *key = g_strconcat(PREFIX, name, NULL);
	g_autoptr(json_t) total = table_get(table, key);
	return json_number_value(total);
}

void
counter_row_add(Store *store, const char *name, double amount)
{
	g_autofree char *key = g_strconcat(PREFIX, name, NULL);
	double sum = counter_row_get(store_table(store), name) + amount;
	store_put(store, key,
	    sum == (double)(gint64)sum ? json_integer((gint64)sum)
	                               : json_real(money_round(sum)));
}

json_t *
counter_row_all(const Table *table)
{
	json_t *totals = json_object();
	g_autoptr(GPtrArray) rows = table_rows(table, PREFIX, 0);
	for (guint i = 0; i < rows->len; i++) {
		const Row *row = rows->pdata[i];
		json_object_set(totals, row->name, row->value);
	}
	return totals;
}
