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
	Spend earlier = spend_from_json(json_object_get(row, "earlier"));
	if (payer && !field_is(row, "day", day))
		return (DaySpend){ .earlier = spend_sum(earlier, spend_from_json(row)) };
	return (DaySpend){ .used = spend_from_json(row),
		.earlier = earlier,
		.base = spend_from_json(json_object_get(row, "base")),
		.input = field_int(row, "input"),
		.cached = field_int(row, "cached") };
}

static void
set_unless_zero(json_t *row, const char *key, Spend amount)
{
	if (amount.usd > 0 || amount.tokens || amount.runs)
		json_object_set_new(row, key, spend_to_json(amount));
}

void
spend_row_put(Store *store, const char *payer, const char *day, DaySpend spend)
{
	json_t *row = payer ? json_pack("{ss}", "day", day)
	                    : json_pack("{sI sI}", "input", (json_int_t)spend.input,
	                          "cached", (json_int_t)spend.cached);
	spend_add_to_json(row, spend.used);
	set_unless_zero(row, "base", spend.base);
	set_unless_zero(row, "earlier", spend.earlier);
	g_autofree char *key = row_key(payer, day);
	store_put(store, key, row);
}

Spend
spend_left_today(const Table *table, const Config *config, Time now, double share)
{
	g_autofree char *day = time_format_as(now, config->zone, "%F");
	DaySpend spend = spend_row_get(table, NULL, day);
	Spend limit = limits_read(config_get(config, "limits"), NULL).day;
	gint64 tokens = (gint64)(MIN((double)limit.tokens, 1e15) * share);
	return (Spend){ .usd = limit.usd * share + spend.base.usd - spend.used.usd,
		.tokens = tokens + spend.base.tokens - spend.used.tokens };
}

json_t *
spend_row_days(const Table *table, GTimeZone *zone, Time now, int count)
{
	json_t *days = json_array();
	g_autoptr(GDateTime) utc = g_date_time_new_from_unix_utc(now / G_USEC_PER_SEC);
	g_autoptr(GDateTime) today = g_date_time_to_timezone(utc, zone);
	for (int ago = count - 1; ago >= 0; ago--) {
		g_autoptr(GDateTime) date = g_date_time_add_days(today, -ago);
		g_autofree char *day = g_date_time_format(date, "%F");
		json_t *row = json_pack("{ss}", "day", day);
		spend_add_to_json(row, spend_row_get(table, NULL, day).used);
		json_array_append_new(days, row);
	}
	return days;
}
