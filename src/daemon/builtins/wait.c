/*
 * wait.c - the tool by which a thread sleeps until a time, or an event with a key.
 *
 * It is no way to poll. A thread that only ever wakes itself must sleep twice as
 * long each time, and after a number of times may not at all.
 */
#include "base/text.h"
#include "daemon/run/scheduler.h"
#include "daemon/tools/call.h"

#define FREE_WAITS 3
#define MOST_WAITS 20
#define LONGEST (366 * G_TIME_SPAN_DAY)

static bool
read_time(const Desk *desk, const char *text, Time *until, GError **err)
{
	GTimeSpan span = 0;
	if (duration_parse(
	        text + (g_str_has_prefix(text, "in ") ? 3 : *text == '+'), &span, NULL))
		*until = desk_now(desk) + span;
	else if (!time_parse(text, desk->config->zone, until, NULL))
		return fail(err, EX_DATAERR,
		    "until must be a duration like 2h, or a time like 2027-03-01 09:00");
	return *until - desk_now(desk) <= LONGEST ||
	    fail(err, EX_DATAERR, "until is more than a year away");
}

static bool
plan(const Call *call, ThreadRow *row, GError **err)
{
	const char *until = field_str(call->args, "until"),
	           *key = field_str(call->args, "key");
	if (text_is_blank(until) && text_is_blank(key))
		return fail(err, EX_DATAERR, "give until, key or both");
	row->until = 0;
	thread_row_set_text(&row->key, text_is_blank(key) ? NULL : key);
	if (text_is_blank(until))
		return true;
	if (!read_time(call->desk, until, &row->until, err))
		return false;

	gint64 waits = call->context->self_wakes;
	if (waits >= MOST_WAITS)
		return fail(err, EX_DATAERR,
		    "you have woken yourself %d times in a row; tell the owner how things stand, or wait for a key alone",
		    MOST_WAITS);
	GTimeSpan least =
	    MIN(SELF_WAKE_FLOOR << MAX(waits - FREE_WAITS, 0), G_TIME_SPAN_HOUR);
	row->until = MAX(row->until, desk_now(call->desk) + least);
	return true;
}

/* What a new wait has put an end to, or NULL. */
static char *
displaced(const Desk *desk, const ThreadRow *old, const ThreadRow *new)
{
	if (old->key)
		return g_strcmp0(old->key, new->key) != 0 ? g_strdup(old->key) : NULL;
	return old->until && old->until != new->until
	    ? time_format_as(old->until, desk->config->zone, "%a %F %R %Z")
	    : NULL;
}

static void
run_wait(Call *call)
{
	Desk *desk = call->desk;
	g_autoptr(GError) err = NULL;
	g_autoptr(ThreadRow) row = thread_row_load(desk->table, call->thread);
	g_autoptr(ThreadRow) before = thread_row_load(desk->table, call->thread);
	if (!call->context || !plan(call, row, &err)) {
		call_fail(
		    call, "Not waiting: %s.", err ? err->message : "the run is over");
		return;
	}
	scheduler_place(desk, row);
	g_autofree char *when = row->until
	    ? time_format_as(row->until, desk->config->zone, " until %a %F %R %Z")
	    : NULL;
	g_autofree char *earlier = displaced(desk, before, row);
	g_autofree char *warning = earlier
	    ? g_strdup_printf(
	          " This thread no longer waits for %s. To wait for several things, start a thread for each.",
	          earlier)
	    : NULL;
	g_autofree char *text = g_strconcat("Waiting", when ? when : "",
	    row->key ? (when ? ", or for the key." : " for the key.") : ".", warning,
	    NULL);
	call_finish(call, &(Outcome){ .text = text });
}

/* clang-format off */
const Builtin wait_builtin = {
	.name = "wait",
	.description = "Sleep until a time (2h, 2027-03-01 09:00) or an event with this key, whichever is first.",
	.parameters = JSON_TEXT({"type": "object", "properties": {
		"until": {"type": "string"},
		"key": {"type": "string", "maxLength": 1000}}}),
	.run = run_wait,
};
/* clang-format on */
