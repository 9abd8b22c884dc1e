#include "daemon/main/control.h"

#include <string.h>

#include "base/file.h"
#include "base/layout.h"
#include "daemon/approvals/requests.h"
#include "daemon/main/parts.h"
#include "daemon/outbox/send.h"
#include "daemon/run/budget.h"
#include "daemon/run/cancel.h"
#include "daemon/run/models.h"
#include "daemon/run/scheduler.h"
#include "daemon/sources/inbox.h"
#include "daemon/sources/verbs.h"
#include "daemon/sources/webhooks.h"
#include "daemon/timers/timers.h"
#include "daemon/tools/jobs.h"
#include "daemon/tools/private_files.h"
#include "state/pause.h"

/* The removal of its file shows that the daemon hears and commits. */
static void
ping(G_GNUC_UNUSED Desk *desk, G_GNUC_UNUSED const json_t *order)
{
}

/* What `nightdesk search` has paid for embeddings. */
static void
control_spent(Desk *desk, const json_t *order)
{
	desk_spent(desk,
	    (Spend){ MAX(field_num(order, "usd"), 0), field_count(order, "tokens"), 0 });
}

static PauseScope
scope_of(const json_t *order, const char **name)
{
	if ((*name = field_str(order, "thread")))
		return PAUSE_THREAD;
	return (*name = field_str(order, "timer")) ? PAUSE_TIMER : PAUSE_DESK;
}

void
control_pause(Desk *desk, const json_t *order)
{
	const char *name;
	PauseScope scope = scope_of(order, &name);
	pause_set(desk->store, scope, name, desk_now(desk));
	scheduler_interrupt(desk);
}

static void
control_resume(Desk *desk, const json_t *order)
{
	const char *name;
	PauseScope scope = scope_of(order, &name);
	pause_clear(desk->store, scope, name);
	desk_resume(desk);
}

static void
control_run_timer(Desk *desk, const json_t *order)
{
	if (field_str(order, "timer"))
		timers_run_now(desk, field_str(order, "timer"));
}

static void
control_cancel(Desk *desk, const json_t *order)
{
	if (field_str(order, "job"))
		jobs_cancel(desk, field_str(order, "job"));
	else
		cancel_threads(
		    desk, field_str(order, "thread"), field_str(order, "timer"));
}

static void
control_new(Desk *desk, const json_t *order)
{
	scheduler_renew(desk, field_str(order, "thread") ?: "main");
}

static void
control_retry(Desk *desk, const json_t *order)
{
	models_reset(desk);
	hold_reset_asked(desk->store);
	inbox_retry(desk, field_str(order, "thread"), field_str(order, "timer"));
	if (!field_str(order, "timer"))
		dispatch_retry(desk, field_str(order, "thread"));
	scheduler_retry(desk, field_str(order, "thread"), field_str(order, "timer"));
}

/* Closes the desk, and opens it again once a command is done with it. */
static void
control_step_aside(Desk *desk, G_GNUC_UNUSED const json_t *order)
{
	desk->restart_wanted = true;
}

static const struct {
	const char *command;
	Control *apply;
} controls[] = {
	{ "cancel", control_cancel },
	{ "confirm", private_files_confirm },
	{ "decide", control_decide },
	{ "hook", control_hook },
	{ "new", control_new },
	{ "pause", control_pause },
	{ "ping", ping },
	{ "restored", control_restored },
	{ "resume", control_resume },
	{ "retry", control_retry },
	{ "run-timer", control_run_timer },
	{ "spent", control_spent },
	{ "step-aside", control_step_aside },
	{ "verb", control_verb },
};

static void
apply(Desk *desk, const char *path)
{
	g_autofree char *text = file_read_text(desk->root, path, LARGEST_ORDER, NULL);
	g_autoptr(json_t) order = text ? json_from_text(text, strlen(text), NULL) : NULL;
	size_t i = 0;
	while (i < G_N_ELEMENTS(controls) &&
	    !field_is(order, "command", controls[i].command))
		i++;
	if (i < G_N_ELEMENTS(controls))
		controls[i].apply(desk, order);
	else
		messages_notice(desk, NULL, "control",
		    "A file in " CONTROL_DIR "/ held no known order, and was removed.");
	/* Remove the file last: the command that waits takes that to mean done. */
	store_discard(desk->store, path);
}

/* An order's file stays until it is published, so a scan waits for the one before. */
typedef struct ControlQueue {
	bool committing, rescan;
} ControlQueue;

static void scan(Desk *desk);

static void
on_committed(void *data)
{
	Desk *desk = data;
	desk->control->committing = false;
	if (desk->control->rescan)
		scan(desk);
}

static void
scan(Desk *desk)
{
	ControlQueue *control = desk->control;
	control->rescan = control->committing;
	if (control->committing)
		return;
	g_autoptr(GPtrArray) names = file_list(desk->root, CONTROL_DIR);
	control->committing = names->len > 0;
	for (guint i = 0; i < names->len; i++) {
		g_autofree char *path =
		    g_build_filename(CONTROL_DIR, names->pdata[i], NULL);
		if (file_is_temporary(names->pdata[i]))
			store_discard(desk->store, path);
		else
			apply(desk, path);
	}
	if (names->len)
		store_then(desk->store, on_committed, desk);
}

static void
on_change(const char *path, guint32 mask, void *desk)
{
	if (!path || mask & IN_MOVED_TO)
		scan(desk);
}

static bool
start(Desk *desk, G_GNUC_UNUSED GError **err)
{
	desk->control = g_new0(ControlQueue, 1);
	watch_add(desk->watch, CONTROL_DIR, false, on_change, desk);
	return true;
}

static void
stop(Desk *desk)
{
	g_free(desk->control);
}

/* In configure(), so that a pause given while the daemon was down precedes all work. */
const Part control_part = { .start = start, .configure = scan, .stop = stop };
