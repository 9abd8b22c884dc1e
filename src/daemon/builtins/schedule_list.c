/*
 * schedule_list.c - the desk's timers, as the model is shown them: its own first.
 */
#include "base/text.h"
#include "base/when.h"
#include "daemon/builtins/schedule.h"
#include "daemon/timers/reload.h"
#include "daemon/timers/timers.h"
#include "state/timer_text.h"
#include "timers/describe.h"

#define MOST_LISTED 150

static void
append_timer(GString *out, const Call *call, const char *name, const json_t *fields)
{
	Desk *desk = call->desk;
	g_autoptr(TimerRow) row = timer_row_get(desk->table, name, timers_zones(desk));
	const Schedule *schedule = &row->cursor.schedule;
	g_autofree char *words = schedule_describe(schedule),
	                *title = text_line(name, 100);
	/* A listing does not make its thread private, which would make it ask more. */
	g_autoptr(json_t) whole =
	    call->private ? timer_text_unseal(desk->table, fields) : NULL;
	g_autofree char *text =
	    text_line(whole || !timer_is_stub(fields) ? field_str(whole ?: fields, "text")
	                                              : "(private)",
	        200);
	Time next = cursor_next(&row->cursor);
	g_autofree char *time = when_format(next, schedule->zone);
	g_string_append_printf(out, "%s (%s", title, words);
	if (row->cursor.hold)
		g_string_append(out, "; paused by the owner");
	else if (!next)
		g_string_append(out, "; over");
	else if (schedule->kind != SCHEDULE_AT)
		g_string_append_printf(out, "; next %s", time);
	g_autofree char *urls =
	    strings_join(json_object_get(whole ?: fields, "watch"), " ");
	g_autofree char *watched = text_line(urls, 400);
	if (*watched)
		g_string_append_printf(out, "; watches %s", watched);
	g_string_append_printf(
	    out, "%s): %s\n", timer_is_agents(fields) ? "" : "; the owner's", text);
}

char *
schedule_list(const Call *call, Outcome *outcome)
{
	g_autoptr(json_t) timers = timer_files_all(call->desk);
	GString *out =
	    g_string_new(json_object_size(timers) ? "" : "There are no timers.");
	size_t listed = 0;
	for (int agents = 1; agents >= 0; agents--) {
		const char *name;
		json_t *fields;
		json_object_foreach(timers, name, fields) {
			if (timer_is_agents(fields) != agents || listed++ >= MOST_LISTED)
				continue;
			append_timer(out, call, name, fields);
			outcome->external |= field_is(fields, "trust", "external") ||
			    field_bool(fields, "confined");
		}
	}
	if (listed > MOST_LISTED)
		g_string_append_printf(
		    out, "The owner has %zu more.\n", listed - MOST_LISTED);
	return g_string_free(out, FALSE);
}
