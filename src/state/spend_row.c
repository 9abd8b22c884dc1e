#include "state/spend_row.h"

#include "base/id.h"

static char *
row_key(const char *payer, const char *day)
{
	return payer ? id_key("spend-timer/", payer) : g_strconcat("spend/", day, NULL);
}

DaySpend
spend_row_get(const Table *table, const char *payer, const char *day)
{
	g_autofree char *key = row_key(payer, day);
	g_autoptr(json_t) row = table_get(table, key);
	if (payer && !field_is(row, "day", day))
		return (DaySpend){ 0 };
	return (DaySpend){ .used = spend_from_json(row),
		.base = spend_from_json(json_object_get(row, "base")),
		.input = field_int(row, "input"),
		.cached = field_int(row, "cached") };
}

void
spend_row_put(Store *store, const char *payer, const char *day, DaySpend spend)
{
	json_t *row = payer ? json_pack("{ss}", "day", day)
	                    : json_pack("{sI sI}", "input", (json_int_t)spend.input,
	                          "cached", (json_int_t)spend.cached);
	spend_add_to_json(row, spend.used);
	if (spend.base.usd > 0 || spend.base.tokens || spend.base.runs) {
		json_t *base = json_object();
		spend_add_to_json(base, spend.base);
		json_object_set_new(row, "base", base);
	}
	g_autofree char *key = row_key(payer, day);
	store_put(store, key, row);
}
