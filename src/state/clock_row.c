#include "state/clock_row.h"

#define ROW "clock"

/* A wrong clock is mostly put right by NTP within minutes. */
#define PROBATION G_TIME_SPAN_HOUR

ClockRow
clock_row_get(const Table *table)
{
	g_autoptr(json_t) row = table_get(table, ROW);
	return (ClockRow){ field_int(row, "seen"), field_int(row, "leapt") };
}

void
clock_row_put(Store *store, ClockRow row)
{
	store_put(store, ROW,
	    json_pack(
	        "{sI sI}", "seen", (json_int_t)row.seen, "leapt", (json_int_t)row.leapt));
}

Time
clock_row_trusted_from(const Table *table)
{
	Time leapt = clock_row_get(table).leapt;
	return leapt ? leapt + PROBATION : 0;
}
