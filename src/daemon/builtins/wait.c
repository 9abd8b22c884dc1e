/*
 * wait.c - the tool by which a thread sleeps until a time, or an event with a key.
 *
 * It is no way to poll. A thread that only ever wakes itself must sleep twice as
 * long each time, and after a number of times may not at all.
 */
#include "base/text.h"
#include "base/when.h"
#include "daemon/events/early_keys.h"
#include "daemon/run/run.h"

#define FREE_WAKES 3
#define MOST_WAKES 20
#define MOST_WAITS 50 /* of one thread, at once */
#define LONGEST (366 * G_TIME_SPAN_DAY)

/* The wait that the arguments name. */
static bool
read_wait(const Call *call, Wait *wait, GError **err)
{
	const char *until = field_str(call->args, "until"),
	           *key = field_str(call->args, "key");
	*wait = (Wait){ .key = text_is_blank(key) ? NULL : key,
		.debt = call->debt,
		.tainted = call->tainted,
		.private = call->private };
	Time now = desk_now(call->desk);
	if (text_is_blank(until))
		return wait->key || field_bool(call->args, "cancel") ||
		    fail(err, EX_DATAERR, "give until, key or both");
	if (!when_parse(until, call->desk->config->zone, now, &wait->until, NULL, err))
		return false;
	g_autofree char *time = when_format(now, call->desk->config->zone);
	if (wait->until < now - SELF_WAKE_FLOOR)
		return fail(err, EX_DATAERR, "until is past; it is %s", time);
	return wait->until - now <= LONGEST ||
	    fail(err, EX_DATAERR, "until is more than a year away");
}

static bool
apply_limits(const Call *call, const ThreadRow *row, Wait *wait, GError **err)
{
	if (json_array_size(row->waits) >= MOST_WAITS && waits_find(row->waits, wait) < 0)
		return fail(err, EX_DATAERR, "this thread has %d waits; cancel one first",
		    MOST_WAITS);
	if (!wait->until)
		return true;
	gint64 wakes = call->context->self_wakes;
	if (wakes >= MOST_WAKES)
		return fail(err, EX_DATAERR,
		    "you have woken yourself %d times in a row; tell the owner how things stand, or wait for a key alone",
		    MOST_WAKES);
	GTimeSpan least =
	    MIN(SELF_WAKE_FLOOR << MAX(wakes - FREE_WAKES, 0), G_TIME_SPAN_HOUR);
	wait->until = MAX(wait->until, desk_now(call->desk) + least);
	return true;
}

/* Ends the wait for a key; else those that are due in a minute; else all. */
static bool
cancel(json_t *waits, const Wait *which, GError **err)
{
	size_t before = json_array_size(waits);
	for (size_t i = before; i-- > 0;) {
		Wait wait = waits_get(waits, i);
		if (which->key ? g_strcmp0(wait.key, which->key) == 0
		               : !which->until ||
		            wait.until / G_TIME_SPAN_MINUTE ==
		                which->until / G_TIME_SPAN_MINUTE)
			json_array_remove(waits, i);
	}
	return json_array_size(waits) < before ||
	    fail(err, EX_NOINPUT, "this thread has no such wait");
}

/* A key that an earlier session chose is not shown to one without its labels. */
static char *
describe(const Call *call, const json_t *waits)
{
	GString *out =
	    g_string_new(json_array_size(waits) ? "Waiting" : "No longer waiting");
	for (size_t i = 0; i < json_array_size(waits); i++) {
		Wait wait = waits_get(waits, i);
		bool shown =
		    wait.tainted <= call->tainted && wait.private <= call->private;
		g_autofree char *key =
		    wait.key && shown ? text_line(wait.key, 200) : NULL;
		g_autofree char *time = when_format(wait.until, call->desk->config->zone);
		g_string_append(out, i ? "; and" : "");
		if (wait.until)
			g_string_append_printf(
			    out, " until %s%s", time, wait.key ? ", or" : "");
		if (wait.key)
			g_string_append_printf(
			    out, " for %s%s", key ? "the key " : "a key", key ?: "");
	}
	return g_string_free(g_string_append_c(out, '.'), FALSE);
}

static void
run_wait(Call *call)
{
	Desk *desk = call->desk;
	g_autoptr(GError) err = NULL;
	g_autoptr(ThreadRow) row = thread_row_load(desk->table, call->thread);
	bool cancels = field_bool(call->args, "cancel");
	Wait wait;
	if (!call->context || !read_wait(call, &wait, &err) ||
	    !(cancels ? cancel(row->waits, &wait, &err)
	              : apply_limits(call, row, &wait, &err))) {
		call_fail(call, "%s: %s.", cancels ? "Not cancelled" : "Not waiting",
		    err ? err->message : "the run is over");
		return;
	}
	if (!cancels && wait.key && waits_find(row->waits, &wait) < 0 &&
	    early_keys_claim(
	        desk, call->thread, wait.key, call->context->run.events, wait.debt)) {
		run_take_more(desk, call->thread);
		call_finish(
		    call, &(Outcome){ .text = "An event with this key has just come." });
		return;
	}
	if (!cancels)
		waits_put(row->waits, wait);
	scheduler_place(desk, row);
	g_autofree char *text = describe(call, row->waits);
	call_finish(call, &(Outcome){ .text = text });
}

/* clang-format off */
const Builtin wait_builtin = {
	.name = "wait",
	.description = "Sleep until a time (2h, 18:00, Friday 9am) or an event with this key, whichever is first. "
	    "It ends the run: if the owner asked, say in the same reply what you await. Waits add up; `cancel` ends one.",
	.parameters = JSON_TEXT({"type": "object", "properties": {
		"until": {"type": "string"},
		"key": {"type": "string", "maxLength": 1000},
		"cancel": {"type": "boolean"}}}),
	.run = run_wait,
};
/* clang-format on */
