#include "daemon/run/subtasks.h"

#include "daemon/events/events.h"
#include "daemon/tools/pages.h"
#include "state/job_row.h"
#include "state/subtask_row.h"
#include "state/thread_row.h"

const char *
subtasks_root(const char *thread, const ThreadSettings *settings)
{
	return settings->parent && settings->root ? settings->root : thread;
}

void
subtasks_add(const Call *call, const char *child)
{
	Desk *desk = call->desk;
	const Thread *parent = call->context;
	const char *group =
	    parent ? json_string_value(json_array_get(parent->run.events, 0)) : NULL;
	subtask_row_put(desk->store, call->thread,
	    &(SubtaskRow){ child, group, call->debt, *call->settings, NULL });

	const char *root = subtasks_root(call->thread, call->settings);
	SharedSpend spend;
	shared_spend_get(desk->table, root, &spend);
	if (parent && g_str_equal(root, call->thread))
		spend.root = parent->spent;
	shared_spend_put(desk->store, root, spend);
}

bool
subtasks_is_owed(const Table *table, const char *thread, const ThreadSettings *settings)
{
	g_autoptr(json_t) stored =
	    settings->parent ? subtask_row_get(table, settings->parent, thread) : NULL;
	if (!stored)
		return false;
	SubtaskRow row = subtask_row_from_json(stored);
	return row.debt || subtasks_is_owed(table, settings->parent, &row.settings);
}

static bool
is_complete(const json_t *rows, const char *group)
{
	for (size_t i = 0; group && i < json_array_size(rows); i++) {
		SubtaskRow row = subtask_row_from_json(json_array_get(rows, i));
		if (!row.report && g_strcmp0(row.group, group) == 0)
			return false;
	}
	return true;
}

/* One event for each report, so that a long one cuts no other. They make one input. */
static bool
deliver_reports(Desk *desk, const char *parent)
{
	g_autoptr(json_t) rows = subtask_rows(desk->table, parent);
	for (size_t i = 0; i < json_array_size(rows); i++) {
		SubtaskRow row = subtask_row_from_json(json_array_get(rows, i));
		if (!row.report || !is_complete(rows, row.group))
			continue;
		Event event = event_from_json(row.report);
		event.debt = row.debt;
		event.settings = row.settings;
		event.awaited = true;
		subtask_row_delete(desk->store, parent, row.thread);
		events_accept(desk, &event);
	}
	return json_array_size(rows) > 0;
}

static void
report_to_parent(Desk *desk, const Thread *thread, State state, const char *reason)
{
	const char *parent = thread->settings->parent;
	g_autofree char *closing = pages_expand_text(
	    desk, thread, thread_closing_text(thread) ?: "it had nothing to say.");
	g_autofree char *text =
	    g_strdup_printf("The thread %s that you started has %s: %s", thread->name,
	        state == STATE_CANCELLED ? "been cancelled" : state_name(state),
	        reason ?: closing);
	g_autoptr(json_t) saw = observed_lines(&thread->observed);
	Event event = { .thread = parent,
		.saw = saw,
		.source = "schedule",
		.text = text,
		.own = true,
		.tainted = thread->session.tainted,
		.private = thread->session.private,
		.personal = thread->session.personal };
	g_autoptr(json_t) stored = subtask_row_get(desk->table, parent, thread->name);
	SubtaskRow row = subtask_row_from_json(stored);
	/* A sub-task that has reported before, and was woken again, reports any news at
	 * once. */
	if (!stored || row.report) {
		if (state != STATE_CANCELLED && (reason || thread_closing_text(thread)))
			events_accept(desk, &event);
		return;
	}
	g_autoptr(json_t) report = event_to_json(&event);
	row.report = report;
	subtask_row_put(desk->store, parent, &row);
	g_autoptr(ThreadRow) parent_row = thread_row_load(desk->table, parent);
	if (parent_row->state != STATE_RUNNING)
		deliver_reports(desk, parent);
}

/* Sub-tasks cannot read their root's transcript, so its spend is copied to the row. */
static bool
update_shared_spend(Desk *desk, const Thread *thread, SharedSpend *spend)
{
	const char *root = subtasks_root(thread->name, thread->settings);
	if (!shared_spend_get(desk->table, root, spend))
		return false;
	if (g_str_equal(root, thread->name)) {
		spend->root = thread->spent;
		shared_spend_put(desk->store, root, *spend);
	}
	return true;
}

void
subtasks_run_ended(Desk *desk, const Thread *thread, State state, const char *reason)
{
	if (thread->settings->parent && state_is_final(state))
		report_to_parent(desk, thread, state, reason);
	if (!deliver_reports(desk, thread->name) && state_is_final(state))
		shared_spend_delete(desk->store, thread->name);
	else
		update_shared_spend(desk, thread, &(SharedSpend){ 0 });
}

json_t *
subtasks_drop(Desk *desk, const char *parent)
{
	g_autoptr(json_t) rows = subtask_rows(desk->table, parent);
	json_t *children = json_array();
	for (size_t i = 0; i < json_array_size(rows); i++) {
		const char *child = subtask_row_from_json(json_array_get(rows, i)).thread;
		subtask_row_delete(desk->store, parent, child);
		strings_add(children, child);
	}
	shared_spend_delete(desk->store, parent);
	return children;
}

/*
 * Only a sub-task waits for its own, or it would report before it knows their results. A
 * timer's thread that did so would hold up the next firing, perhaps for days.
 */
char *
subtasks_awaited(const Desk *desk, const Thread *thread)
{
	g_autoptr(json_t) names = json_array(),
	                  jobs = job_rows(desk->table, thread->name);
	g_autoptr(json_t) children =
	    thread->settings->parent ? subtask_rows(desk->table, thread->name) : NULL;
	for (size_t i = 0; i < json_array_size(jobs); i++)
		strings_add(names, job_row_from_json(json_array_get(jobs, i)).name);
	for (size_t i = 0; i < json_array_size(children); i++)
		strings_add(
		    names, subtask_row_from_json(json_array_get(children, i)).thread);
	g_autofree char *list = strings_join(names, ", ");
	return *list ? g_strconcat("for ", list, NULL) : NULL;
}

Spend
subtasks_spent(Desk *desk, const Thread *thread)
{
	SharedSpend spend;
	if (!update_shared_spend(desk, thread, &spend))
		return thread->spent;
	return spend_add(spend_sum(spend.root, spend.subtasks),
	    (Spend){ -spend.granted.usd, -spend.granted.tokens, 0 });
}

void
subtasks_charge(Desk *desk, const ThreadSettings *settings, Spend amount)
{
	SharedSpend spend;
	if (!settings || !settings->parent || !settings->root ||
	    !shared_spend_get(desk->table, settings->root, &spend))
		return;
	spend.subtasks =
	    spend_add(spend.subtasks, (Spend){ amount.usd, amount.tokens, 0 });
	shared_spend_put(desk->store, settings->root, spend);
}

void
subtasks_grant(Desk *desk, const Thread *thread)
{
	const char *root = subtasks_root(thread->name, thread->settings);
	SharedSpend spend;
	if (!update_shared_spend(desk, thread, &spend))
		return;
	spend.granted = spend_sum(spend.root, spend.subtasks);
	shared_spend_put(desk->store, root, spend);
}
