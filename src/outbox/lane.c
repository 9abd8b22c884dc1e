#include "outbox/lane.h"

#include "base/id.h"

#define LANES "outbox-lane/"
#define PLACES "outbox-place/"
#define DUE "outbox-due/"
#define TARGETS "outbox-target/"

/* A lane is stuck after this many failures, which take about a minute. */
#define STUCK 6

#define NUMBER "%016" G_GINT64_MODIFIER "x"

static char *
lane_key(const char *rows, const Lane *lane)
{
	return id_subkey(rows, lane->target, lane->thread);
}

static char *
place_key(const Lane *lane, gint64 place)
{
	g_autofree char *prefix = lane_key(PLACES, lane);
	return g_strdup_printf("%s/" NUMBER, prefix, place);
}

static char *
due_key(const Lane *lane, Time due)
{
	g_autofree char *target = id_subkey(DUE, lane->target, "");
	g_autofree char *prefix = g_strdup_printf("%s" NUMBER "/", target, due);
	return id_key(prefix, lane->thread);
}

/* Loads the lane's first message, and returns when it is due. */
static Time
load_head(const Table *table, Lane *lane)
{
	g_autofree char *key = place_key(lane, lane->head);
	g_autoptr(json_t) place = table_get(table, key);
	g_free(lane->id);
	lane->id = g_strdup(field_str(place, "id"));
	lane->since = field_int(place, "since");
	return field_bool(place, "urgent") ? 0 : lane->since;
}

Lane *
lane_load(const Table *table, const char *target, const char *thread)
{
	Lane *lane = g_new(Lane, 1);
	*lane = (Lane){ .target = g_strdup(target), .thread = g_strdup(thread) };
	g_autofree char *key = lane_key(LANES, lane);
	g_autoptr(json_t) row = table_get(table, key);
	lane->head = field_int(row, "head");
	lane->tail = field_int(row, "tail");
	lane->due = lane->indexed = field_int(row, "due");
	lane->part = (int)field_int(row, "part");
	lane->failures = (int)field_int(row, "failures");
	lane->unsure = field_bool(row, "unsure");
	load_head(table, lane);
	return lane;
}

void
lane_save(Store *store, Lane *lane)
{
	g_autofree char *key = lane_key(LANES, lane);
	g_autofree char *target = id_key(TARGETS, lane->target);
	g_autofree char *was = due_key(lane, lane->indexed);
	g_autofree char *due = due_key(lane, lane->due);
	store_delete(store, was);
	lane->indexed = lane->due;
	if (lane->head == lane->tail) {
		store_delete(store, key);
		g_autoptr(Lane) other = lane_first(store_table(store), lane->target);
		if (!other)
			store_delete(store, target);
		return;
	}
	store_put(store, key,
	    json_pack("{ss ss sI sI sI si si sb}", "target", lane->target, "thread",
	        lane->thread, "head", (json_int_t)lane->head, "tail",
	        (json_int_t)lane->tail, "due", (json_int_t)lane->due, "part", lane->part,
	        "failures", lane->failures, "unsure", lane->unsure));
	store_put(store, due, json_string(lane->thread));
	store_put(store, target, json_string(lane->target));
}

void
lane_free(Lane *lane)
{
	g_free(lane->target);
	g_free(lane->thread);
	g_free(lane->id);
	g_free(lane);
}

void
lane_push(Store *store, Lane *lane, const char *id, Time now, bool urgent)
{
	g_autofree char *key = place_key(lane, lane->tail++);
	store_put(store, key,
	    json_pack(
	        "{ss sI sb}", "id", id, "since", (json_int_t)now, "urgent", urgent));
	if (!lane->id)
		lane->due = load_head(store_table(store), lane);
	if (urgent)
		lane->due = 0;
	lane_save(store, lane);
}

void
lane_pop(Store *store, Lane *lane)
{
	g_autofree char *key = place_key(lane, lane->head++);
	store_delete(store, key);
	lane->part = lane->failures = 0;
	lane->unsure = false;
	lane->due = load_head(store_table(store), lane);
	lane_save(store, lane);
}

Lane *
lane_first(const Table *table, const char *target)
{
	g_autofree char *prefix = id_subkey(DUE, target, "");
	g_autoptr(GPtrArray) rows = table_rows(table, prefix, 1);
	if (!rows->len)
		return NULL;
	return lane_load(
	    table, target, json_string_value(((Row *)rows->pdata[0])->value));
}

json_t *
lane_targets(const Table *table)
{
	return table_values(table, TARGETS);
}

bool
lane_is_stuck(const Table *table, const char *target)
{
	g_autoptr(Lane) lane = lane_first(table, target);
	return lane && lane->failures >= STUCK;
}

void
lanes_hurry(Store *store, const char *channel, const char *thread)
{
	g_autoptr(GPtrArray) rows = table_rows(store_table(store), LANES, 0);
	for (guint i = 0; i < rows->len; i++) {
		const json_t *row = ((Row *)rows->pdata[i])->value;
		g_auto(GStrv) names = g_strsplit(field_str(row, "target"), "@", 2);
		if ((thread && !field_is(row, "thread", thread)) ||
		    (channel && g_strcmp0(names[0], channel) != 0))
			continue;
		g_autoptr(Lane) lane = lane_load(store_table(store),
		    field_str(row, "target"), field_str(row, "thread"));
		lane->due = 0;
		lane_save(store, lane);
	}
}

void
lanes_shift(Store *store, GTimeSpan step)
{
	g_autoptr(GPtrArray) rows = table_rows(store_table(store), LANES, 0);
	for (guint i = 0; i < rows->len; i++) {
		const json_t *row = ((Row *)rows->pdata[i])->value;
		if (!field_int(row, "failures"))
			continue;
		g_autoptr(Lane) lane = lane_load(store_table(store),
		    field_str(row, "target"), field_str(row, "thread"));
		lane->due = time_shift(lane->due, step);
		lane_save(store, lane);
	}
}
