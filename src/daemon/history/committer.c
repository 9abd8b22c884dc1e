#include "daemon/history/committer.h"

#include <signal.h>
#include <sys/wait.h>

#include "base/keys.h"
#include "base/text.h"
#include "daemon/outbox/send.h"
#include "history/branch.h"
#include "history/git_exec.h"
#include "memory/note_index.h"
#include "state/history_pause.h"
#include "store/spool_lock.h"
#include "sys/alarm.h"
#include "sys/job.h"

#define NEVER G_MAXINT64
#define RETRY (250 * G_TIME_SPAN_MILLISECOND)

/* Commits are debounced, so that runs share a pack; none waits longer than MAX_DELAY. */
#define DEBOUNCE (40 * G_TIME_SPAN_MILLISECOND)
#define MAX_DELAY (500 * G_TIME_SPAN_MILLISECOND)

/* An edit is committed once its files have been left alone, or have had long enough. */
#define EDIT_QUIET (2 * G_TIME_SPAN_SECOND)
#define EDIT_LONGEST (15 * G_TIME_SPAN_SECOND)

/* How long a pause, or a failure, lasts before it is worth a notice. */
#define LONG_PAUSE (10 * G_TIME_SPAN_MINUTE)
#define PAUSE_AT_START G_TIME_SPAN_SECOND
#define LONG_FAILURE (10 * G_TIME_SPAN_SECOND)

/* The time of that notice. It is a row, since a pause may outlast many workers. */
#define TELL_AT "audit/tell"

/* How long after a pause what it held back may not yet have been looked at. */
#define RECENT (5 * G_TIME_SPAN_SECOND)

#define SPARE_PACKS 32

struct Committer {
	Desk *desk;
	Backlog *backlog;
	Batch *next;    /* collects edits and suspects */
	Batch *running; /* first waits for the store, then is the job's */
	Job *job;
	int upkeep;    /* the lock, while there is a batch or a repack; else -1 */
	bool held_off; /* a command had that lock at the last try */

	/* All times are monotonic. */
	GSource *timer;
	gint64 due;
	gint64 debounce_at;  /* brings due forward, unless another run ends first */
	GHashTable *changed; /* paths that become suspects once they are quiet */
	bool all_changed;
	gint64 quiet_at, changed_since;

	int failures;     /* in a row; while there are any we are paused */
	bool has_worked;  /* a batch has got to its end */
	Alarm *reminder;  /* of the pause; it also wakes a sleeping desk */
	bool git_changed; /* since the batch began, so what it paused for may be over */

	Time paused_at; /* when the last pause began; 0 if before the daemon did */
	gint64 pause_recent_until;

	guint pack_limit;
	GPid repack;
	guint repack_watch;
};

static void
set_timer(Committer *committer)
{
	gint64 when = MIN(committer->due,
	    committer->failures || committer->held_off
	        ? NEVER
	        : MIN(committer->quiet_at, committer->debounce_at));
	g_source_set_ready_time(
	    committer->timer, committer->running || when == NEVER ? -1 : when);
}

static void
run_within(Committer *committer, GTimeSpan delay)
{
	gint64 when = g_get_monotonic_time() + delay;
	if (when < committer->due) {
		committer->due = when;
		set_timer(committer);
	}
}

static void
move_paths(GHashTable *from, GHashTable *to)
{
	GHashTableIter each;
	g_hash_table_iter_init(&each, from);
	for (void *path; g_hash_table_iter_next(&each, &path, NULL);) {
		g_hash_table_iter_steal(&each);
		g_hash_table_add(to, path);
	}
}

static void
release_upkeep(Committer *committer)
{
	if (committer->running || committer->repack)
		return;
	close_fdp(&committer->upkeep);
	committer->upkeep = -1;
}

static void
repacked(G_GNUC_UNUSED GPid pid, int status, void *data)
{
	Committer *committer = data;
	committer->repack = 0;
	committer->repack_watch = 0;
	release_upkeep(committer);
	committer->pack_limit = pack_count(committer->desk->root) + SPARE_PACKS;
	if (status != 0)
		report_or_drop("git repack failed; it will be tried again");
}

/*
 * A geometric repack leaves large packs alone, so its cost does not grow with history.
 * Without --keep-unreachable, git would try to prune the shallow file, and fail.
 */
static void
repack_if_crowded(Committer *committer)
{
	Desk *desk = committer->desk;
	if (committer->repack || pack_count(desk->root) < committer->pack_limit)
		return;
	g_autoptr(GError) problem = NULL;
	branch_note_repack(desk->root);
	committer->repack = git_exec_repack(desk->path, REPACKED_TIPS, &problem);
	if (committer->repack)
		committer->repack_watch =
		    g_child_watch_add(committer->repack, repacked, committer);
	else
		messages_notice(desk, NULL, "history/repack",
		    "History cannot be compacted: %s. Is git installed?",
		    problem->message);
}

static bool
is_fit_for_git(Desk *desk, const FileEdit *edit)
{
	g_autofree char *path = text_line(edit->path, 300);
	g_autofree char *cause = g_strconcat("history/file/", path, NULL);
	const char *secret = secrets_find_in(desk->secrets, edit->content);
	bool key = keys_find_in(edit->content) || (edit->mode && keys_find(edit->path));
	if (secret)
		messages_notice(desk, NULL, cause,
		    "%s is not committed, because it holds the secret %s. Take the secret out.",
		    path, secret);
	else if (key)
		messages_notice(desk, NULL, cause,
		    "%s is not committed, because it holds something shaped like a key. Move that to "
		    "'nightdesk secret set NAME' or, if it is no key, commit the file yourself.",
		    path);
	else if (edit->mode && !edit->content)
		messages_notice(desk, NULL, cause,
		    "%s is not committed, because it is larger than %zu MiB. Commit it yourself, "
		    "or add it to .gitignore.",
		    path, EDIT_LIMIT / MIB);
	else
		messages_all_clear(desk, cause);
	return !secret && !key && (edit->content || !edit->mode);
}

/* One notice serves for all the conflict copies of a file. The index of notes has its
 * own. */
static void
tell_conflict(Desk *desk, const FileEdit *copy)
{
	if (index_kind_for_folder(copy->path) != INDEX_NONE)
		return;
	g_autofree char *path = text_line(copy->path, 300);
	g_autofree char *original = text_line(copy->original, 300);
	g_autofree char *cause = g_strconcat("history/conflict/", original, NULL);
	if (!copy->mode)
		messages_all_clear(desk, cause);
	else if (!messages_has_told(desk, cause))
		messages_notice(desk, NULL, cause,
		    "%s is a sync program's conflict copy. Only %s counts, and no such copy is "
		    "run or committed. Take from it what you want, and delete it.",
		    path, original);
}

/* A path that we have written meanwhile is looked at again after its commit. */
static void
take_edits(Committer *committer, GPtrArray *found)
{
	gsize count = 0;
	g_autofree FileEdit **edits = (FileEdit **)g_ptr_array_steal(found, &count);
	for (gsize i = 0; i < count; i++) {
		g_autoptr(FileEdit) edit = edits[i];
		if (edit->original)
			tell_conflict(committer->desk, edit);
		else if (!backlog_holds(committer->backlog, edit->path) &&
		    is_fit_for_git(committer->desk, edit))
			g_ptr_array_add(committer->next->edits, g_steal_pointer(&edit));
	}
}

/* When to report a pause: at once if a person started us; under serve, later. */
static Time
notice_time(const Committer *committer, bool person)
{
	Desk *desk = committer->desk;
	GTimeSpan delay = person ? LONG_PAUSE : LONG_FAILURE;
	if (!desk->idle && !committer->has_worked && !messages_has_told(desk, "history"))
		delay = PAUSE_AT_START;
	if (!desk->idle && desk_is_finishing(desk) && !desk_is_leaving(desk))
		delay = 0;
	Time when = desk_now(desk) + delay;
	g_autoptr(json_t) planned = table_get(desk->table, TELL_AT);
	if (planned && json_integer_value(planned) <= when)
		return json_integer_value(planned);
	store_put(desk->store, TELL_AT, json_integer(when));
	return when;
}

static bool
was_just_paused(const Committer *committer)
{
	return g_get_monotonic_time() < committer->pause_recent_until;
}

static void
pause_for(Committer *committer, const GError *problem)
{
	Desk *desk = committer->desk;
	bool person = error_status(problem) == EX_TEMPFAIL;
	if (!committer->failures++ && !was_just_paused(committer))
		committer->paused_at = desk_now(desk);
	g_autofree char *cause = secrets_redact(desk->secrets, problem->message);
	history_pause_set(desk->store, cause);
	committer->next->suspect_all = true;
	Time notice_at = notice_time(committer, person), now = desk_now(desk);
	if (now >= notice_at && !desk->error) {
		messages_notice(desk, NULL, "history",
		    "History is paused: %s. Work goes on, and will be committed afterwards.",
		    problem->message);
		/* Restart the wait: the next cause may only be the git command that ends
		 * this pause. */
		store_delete(desk->store, TELL_AT);
	}

	/* Set the reminder, since a sleeping desk does not see the pause end. */
	if (now < notice_at || desk->idle)
		alarm_set(
		    committer->reminder, now < notice_at ? notice_at : now + LONG_PAUSE);
	if (!person)
		run_within(committer,
		    backoff(committer->failures, G_TIME_SPAN_SECOND, LONG_PAUSE));
	else if (committer->git_changed)
		run_within(committer, RETRY);
}

static void
remind(void *committer)
{
	run_within(committer, 0);
}

static void
on_batch_success(Committer *committer, const Batch *batch)
{
	if (committer->failures)
		committer->pause_recent_until = g_get_monotonic_time() + RECENT;
	committer->failures = 0;
	if (batch->found) {
		history_pause_set(committer->desk->store, NULL);
		committer->has_worked = true;
		alarm_set(committer->reminder, 0);
		store_delete(committer->desk->store, TELL_AT);
		messages_all_clear(committer->desk, "history");
		take_edits(committer, batch->found);
	} else {
		committer->next->suspect_all |= batch->edits->len > 0;
	}
	if (!batch->found || committer->next->edits->len ||
	    g_hash_table_size(committer->next->suspects))
		run_within(committer, 0);
	repack_if_crowded(committer);
}

static void
finish_batch(void *data)
{
	Committer *committer = data;
	g_clear_pointer(&committer->job, job_free);
	g_autoptr(Batch) batch = g_steal_pointer(&committer->running);
	backlog_drop(committer->backlog, batch);
	move_paths(batch->suspects, committer->next->suspects);
	committer->next->suspect_all |= batch->suspect_all;
	if (batch->error)
		pause_for(committer, batch->error);
	else
		on_batch_success(committer, batch);
	release_upkeep(committer);
	set_timer(committer);
}

static void
run_batch(void *data)
{
	batch_run(((Committer *)data)->running);
}

static void
start_job(void *data)
{
	Committer *committer = data;
	committer->job = job_start(run_batch, finish_batch, committer);
}

static gboolean
start_batch(GSource *timer, G_GNUC_UNUSED GSourceFunc callback, void *data)
{
	Committer *committer = data;
	Desk *desk = committer->desk;
	committer->held_off = committer->upkeep < 0 &&
	    !spool_lock_share_upkeep(desk->root, &committer->upkeep);
	if (committer->held_off) {
		committer->due = g_get_monotonic_time() + RETRY;
		set_timer(committer);
		return G_SOURCE_CONTINUE;
	}
	Batch *batch = committer->running = committer->next;
	committer->next = batch_new(desk->path);
	committer->due = committer->debounce_at = NEVER;
	committer->git_changed = false;
	g_source_set_ready_time(timer, -1);

	if (g_get_monotonic_time() >= committer->quiet_at) {
		move_paths(committer->changed, batch->suspects);
		batch->suspect_all |= committer->all_changed;
		committer->all_changed = false;
		committer->quiet_at = committer->changed_since = NEVER;
	}
	batch->date = entry_date(desk_now(desk), desk->config->zone);
	batch->fence = store_fence(desk->store);
	backlog_fill(committer->backlog, batch);
	store_then(desk->store, start_job, committer);
	return G_SOURCE_CONTINUE;
}

Committer *
committer_new(Desk *desk, Backlog *backlog)
{
	static const GSourceFuncs timer_funcs = { .dispatch = start_batch };

	Committer *committer = g_new(Committer, 1);
	*committer = (Committer){
		.desk = desk,
		.backlog = backlog,
		.next = batch_new(desk->path),
		.timer = g_source_new((GSourceFuncs *)&timer_funcs, sizeof(GSource)),
		.changed = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
		.debounce_at = NEVER,
		.quiet_at = NEVER,
		.changed_since = NEVER,
		.reminder = alarm_new(desk->clock, remind, committer),
		.upkeep = -1,
		.pack_limit = SPARE_PACKS,
	};
	g_autofree char *paused = history_pause_cause(desk->table);
	if (paused)
		committer->pause_recent_until = g_get_monotonic_time() + RECENT;
	committer->next->suspect_all = true;
	g_source_set_callback(committer->timer, NULL, committer, NULL);
	g_source_attach(committer->timer, NULL);
	set_timer(committer);
	return committer;
}

void
committer_free(Committer *committer)
{
	g_clear_pointer(&committer->job, job_free);
	if (committer->repack) {
		g_source_remove(committer->repack_watch);
		kill(-committer->repack, SIGTERM);
		waitpid(committer->repack, NULL, 0);
	}
	g_clear_pointer(&committer->running, batch_free);
	close_fdp(&committer->upkeep);
	batch_free(committer->next);
	g_hash_table_unref(committer->changed);
	alarm_free(committer->reminder);
	g_source_destroy(committer->timer);
	g_source_unref(committer->timer);
	g_free(committer);
}

void
committer_wake(Committer *committer, bool urgent)
{
	if (committer->failures && !committer->running)
		return;
	committer->debounce_at = g_get_monotonic_time() + DEBOUNCE;
	run_within(committer, urgent ? 0 : MAX_DELAY);
	set_timer(committer);
}

static void
await_quiet(Committer *committer)
{
	gint64 now = g_get_monotonic_time();
	committer->changed_since = MIN(committer->changed_since, now);
	committer->quiet_at =
	    MIN(now + EDIT_QUIET, committer->changed_since + EDIT_LONGEST);
	set_timer(committer);
}

void
committer_suspect(Committer *committer, const char *path)
{
	if (path)
		g_hash_table_add(committer->changed, g_strdup(path));
	committer->all_changed |= !path;
	await_quiet(committer);
}

void
committer_notify(Committer *committer)
{
	committer->git_changed = true;
	if (committer->failures)
		run_within(committer, RETRY);
	else if (committer->quiet_at == NEVER)
		await_quiet(committer);
}

bool
committer_held_back(const Committer *committer, Time written)
{
	/* A pause is found only by the batch that follows the write. */
	return (committer->failures || was_just_paused(committer)) &&
	    written + 2 * MAX_DELAY >= committer->paused_at;
}

bool
committer_is_writing(const Committer *committer)
{
	return committer->running && committer->running->entries->len;
}

void
committer_clock_stepped(Committer *committer, GTimeSpan step)
{
	Desk *desk = committer->desk;
	g_autoptr(json_t) planned = table_get(desk->table, TELL_AT);
	if (planned)
		store_put(desk->store, TELL_AT,
		    json_integer(time_shift(json_integer_value(planned), step)));
	alarm_shift(committer->reminder, step);
	committer->paused_at = time_shift(committer->paused_at, step);
}

bool
committer_is_busy(const Committer *committer)
{
	if (committer->held_off &&
	    (desk_is_leaving(committer->desk) || committer->desk->restart_wanted))
		return false;
	return committer->running || committer->repack ||
	    (!committer->failures && MIN(committer->due, committer->quiet_at) != NEVER);
}

void
committer_hurry(Committer *committer)
{
	if (committer->held_off)
		return;
	if (committer->quiet_at != NEVER)
		committer->quiet_at = 0;
	if (committer->due != NEVER)
		committer->due = 0;
	if (!committer->failures)
		set_timer(committer);
}
