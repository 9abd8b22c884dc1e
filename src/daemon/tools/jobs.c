#include "daemon/tools/jobs.h"

#include <fcntl.h>

#include "base/file.h"
#include "base/id.h"
#include "base/text.h"
#include "daemon/events/events.h"
#include "daemon/outbox/send.h"
#include "daemon/tools/job_files.h"
#include "state/job_row.h"
#include "sys/file_times.h"
#include "sys/job.h"

#define NAME_LETTERS 4
#define MAX_COMMAND_SHOWN 200

/* A job's disk and projects are checked this often, unless that takes over 5% of the
 * time. */
#define CHECK_MS 500
#define CHECK_SHARE 20

typedef struct Jobs {
	GHashTable *by_name;
	GQueue unmarked; /* the names of those whose rows are not yet durable */
} Jobs;

typedef struct {
	Desk *desk;
	json_t *row;
	JobFiles files;
	PathLock *lock;
	Access *access;
	Child *child; /* NULL once it has ended */
	char *ending; /* how, as a predicate; set early if we stop it */
	bool untold;  /* its row is gone, and its thread is not to be woken */

	/* A check measures on a thread, and then sweeps. */
	bool checking;
	guint timer;
	gint64 check_began;
	Job *measuring;
	GStrv measured; /* the folders that it can write */
	gint64 since;
	guint64 written;
} BackgroundJob;

static void
background_job_free(void *data)
{
	BackgroundJob *job = data;
	g_clear_pointer(&job->child, spawn_cancel);
	g_clear_handle_id(&job->timer, g_source_remove);
	g_clear_pointer(&job->measuring, job_free);
	g_clear_pointer(&job->access, access_free);
	g_clear_pointer(&job->lock, path_lock_free);
	job_files_clear(&job->files);
	g_strfreev(job->measured);
	g_free(job->ending);
	json_decref(job->row);
	g_free(job);
}

/* Deletes the row, and wakes the thread. tail and remarks may be NULL. */
static void
wake_thread(Desk *desk, const JobRow *row, const char *ending, const char *tail,
    const char *remarks)
{
	g_autofree char *command = text_line(row->command, MAX_COMMAND_SHOWN);
	bool has_tail = tail && *tail;
	g_autofree char *text = g_strdup_printf("The job %s (%s) %s.%s\n%s %s/output%s%s",
	    row->name, command, ending, remarks ?: "",
	    !tail || has_tail ? "Its output is in" : "It printed nothing to", row->dir,
	    has_tail ? ", and ends:\n" : "", has_tail && !row->tainted ? tail : "");
	job_row_delete(desk->store, row);
	events_accept(desk,
	    &(Event){ .thread = row->thread,
	        .source = "shell",
	        .text = text,
	        .data = has_tail && row->tainted ? tail : NULL,
	        .own = true,
	        .awaited = true,
	        .debt = row->debt,
	        .tainted = row->tainted,
	        .private = row->private,
	        .personal = row->personal,
	        .settings = row->settings });
}

/* A desk that was about to exit goes back to hearing chats and firing timers. */
static void
note_running(Desk *desk)
{
	bool was_finishing = desk_is_finishing(desk);
	desk->has_jobs = g_hash_table_size(desk->jobs->by_name) > 0;
	if (was_finishing && !desk_is_finishing(desk))
		desk_resume(desk);
}

static void
on_last_sweep(void *data)
{
	BackgroundJob *job = data;
	Desk *desk = job->desk;
	JobRow row = job_row_from_json(job->row);
	job_files_set_status(job->files.dir, job->ending);

	/* Its thread may have written in the folder since, with more labels. */
	Outcome labels = { .personal = row.personal };
	access_label(job->access, &labels, 0);
	row.tainted = labels.external;
	row.private = labels.private;
	row.personal = labels.personal;
	g_autofree char *dir = job_files_dir(&job->files),
	                *tail = job_files_tail(&job->files, desk->secrets);
	g_autofree char *span = duration_format(desk_now(desk) - row.started);
	g_autofree char *ending = g_strdup_printf("%s; it ran for %s", job->ending, span);
	g_autofree char *remarks = access_remarks(job->access);
	row.dir = dir;
	if (!job->untold)
		wake_thread(desk, &row, ending, tail, remarks);
	g_hash_table_remove(desk->jobs->by_name, row.name);
	note_running(desk);
}

static void
conclude_if_over(BackgroundJob *job)
{
	if (job->child || job->checking)
		return;
	g_clear_handle_id(&job->timer, g_source_remove);
	access_sweep(job->access, true, on_last_sweep, job);
}

static void
on_exited(const SpawnResult *result, void *data)
{
	BackgroundJob *job = data;
	job->child = NULL;
	if (result->end != SPAWN_STOPPED && result->end != SPAWN_NOT_STARTED)
		g_clear_pointer(&job->ending, g_free);
	if (!job->ending)
		job->ending = spawn_explain(result, job->desk->secrets)
		    ?: g_strdup("exited with status 0");
	conclude_if_over(job);
}

/* Takes ending. */
static void
stop_job(BackgroundJob *job, char *ending)
{
	g_autofree char *unused = ending;
	if (!job->child || job->ending)
		return;
	job->ending = g_steal_pointer(&unused);
	path_lock_set_job(
	    job->lock, NULL); /* it is about to go, so others may wait for it */
	spawn_stop(job->child);
}

static void start_check(void *data);

static void
on_checked(void *data)
{
	BackgroundJob *job = data;
	job->checking = false;
	gint64 took =
	    (g_get_monotonic_time() - job->check_began) / G_TIME_SPAN_MILLISECOND;
	job->timer =
	    g_timeout_add_once(MAX(CHECK_MS, took * CHECK_SHARE), start_check, job);
	conclude_if_over(job);
}

/* On a thread. */
static void
measure(void *data)
{
	BackgroundJob *job = data;
	job->written = 0;
	for (char **path = job->measured; *path; path++)
		job->written += file_times_bytes_since(*path, job->since);
}

static void
on_measured(void *data)
{
	BackgroundJob *job = data;
	g_clear_pointer(&job->measuring, job_free);
	guint64 limit = shell_job_limits(job->desk).disk;
	g_autofree char *amount = g_format_size_full(limit, G_FORMAT_SIZE_IEC_UNITS);
	if (job->written > limit)
		stop_job(job,
		    g_strconcat(
		        "was stopped for writing more than ", amount, " to disk", NULL));
	access_sweep(job->access, false, on_checked, job);
}

static void
start_check(void *data)
{
	BackgroundJob *job = data;
	job->timer = 0;
	job->checking = true;
	job->check_began = g_get_monotonic_time();
	g_strfreev(job->measured);
	job->measured = access_writable(job->access);
	job->measuring = job_start(measure, on_measured, job);
}

/* Not before its row is durable: after a crash, only that gets the status corrected. */
static void
mark_running(void *data)
{
	Desk *desk = data;
	g_autofree char *name = g_queue_pop_head(&desk->jobs->unmarked);
	BackgroundJob *job = g_hash_table_lookup(desk->jobs->by_name, name);
	if (job)
		job_files_set_status(job->files.dir, "running");
}

static char *
fresh_name(const Desk *desk)
{
	for (;;) {
		g_autofree char *letters = id_random(NAME_LETTERS);
		g_autofree char *name = g_strconcat("job-", letters, NULL);
		if (!g_hash_table_contains(desk->jobs->by_name, name))
			return g_steal_pointer(&name);
	}
}

static JobRow
row_for(const Call *call, Access *access)
{
	Outcome labels = { .personal = call->personal };
	access_label(access, &labels, 0);
	return (JobRow){ .thread = call->thread,
		.command = field_str(call->args, "command"),
		.started = desk_now(call->desk),
		.debt = call->debt,
		.tainted = labels.external,
		.private = labels.private,
		.personal = labels.personal,
		.settings = *call->settings };
}

char *
jobs_start(Call *call, Access **access, GError **err)
{
	Desk *desk = call->desk;
	JobLimits limits = shell_job_limits(desk);
	g_autoptr(json_t) others = job_rows(desk->table, NULL);
	if (json_array_size(others) >= limits.count) {
		fail(err, EX_TEMPFAIL, "%zu jobs are running, which is the limit",
		    json_array_size(others));
		return NULL;
	}
	g_autofree char *name = fresh_name(desk);
	BackgroundJob *job = g_new(BackgroundJob, 1);
	*job = (BackgroundJob){ .desk = desk, .since = file_times_before() };
	if (!job_files_create(&job->files, call, name, err)) {
		background_job_free(job);
		return NULL;
	}

	g_autofree char *dir = job_files_dir(&job->files);
	JobRow row = row_for(call, *access);
	row.name = name;
	row.dir = dir;
	job_row_put(desk->store, &row);
	g_queue_push_tail(&desk->jobs->unmarked, g_strdup(name));
	store_then(desk->store, mark_running, desk);
	job->row = job_row_to_json(&row);
	g_hash_table_insert(
	    desk->jobs->by_name, (char *)field_str(job->row, "name"), job);
	job->access = g_steal_pointer(access);
	job->lock = g_steal_pointer(&call->lock);
	path_lock_set_job(job->lock, name);
	job->child = access_start_shell(job->access, call,
	    (ShellCommand){ .output = job->files.output_path,
	        .timeout = limits.time,
	        .done = on_exited,
	        .data = job });
	job->timer = g_timeout_add_once(CHECK_MS, start_check, job);
	note_running(desk);

	g_autofree char *span = duration_format(limits.time);
	return g_strdup_printf(
	    "Started %s, for at most %s. Its output goes to %s/output. Its end wakes you, so end this run; do not poll.",
	    name, span, dir);
}

/* With tell, the thread hears of the job's end as usual. */
static void
cancel(Desk *desk, const JobRow *row, const char *ending, bool tell)
{
	BackgroundJob *job = g_hash_table_lookup(desk->jobs->by_name, row->name);
	if (!tell)
		job_row_delete(desk->store, row);
	if (!job)
		return;
	job->untold |= !tell;
	stop_job(job, g_strdup(ending));
}

void
jobs_cancel_call(Call *call)
{
	g_autoptr(json_t) found =
	    job_row_find(call->desk->table, field_str(call->args, "cancel"));
	JobRow row = job_row_from_json(found);
	bool own = found && g_str_equal(row.thread, call->thread);
	if (!found) {
		call_fail(call, "No such job is running.");
	} else if (!own && call->tainted) {
		call_fail(call,
		    "That is another thread's job, and this thread is tainted. The owner can end it with 'nightdesk cancel %s'.",
		    row.name);
	} else {
		cancel(call->desk, &row,
		    own ? "was cancelled" : "was cancelled by another thread", !own);
		g_autofree char *text = g_strdup_printf("Cancelled %s.", row.name);
		call_finish(call, &(Outcome){ .text = text, .ran = true });
	}
}

void
jobs_cancel(Desk *desk, const char *name)
{
	g_autoptr(json_t) found = job_row_find(desk->table, name);
	JobRow row = job_row_from_json(found);
	if (found)
		cancel(desk, &row, "was cancelled by the owner", true);
}

void
jobs_cancel_thread(Desk *desk, const char *thread)
{
	g_autoptr(json_t) rows = job_rows(desk->table, thread);
	for (size_t i = 0; i < json_array_size(rows); i++) {
		JobRow row = job_row_from_json(json_array_get(rows, i));
		cancel(desk, &row, "was cancelled with its thread", false);
	}
}

static void
report_unknown(Desk *desk, const JobRow *row)
{
	autoclose int dir = file_open_real(row->dir, O_PATH | O_DIRECTORY);
	job_files_set_status(dir, "unknown: nightdesk stopped while it ran");
	g_autofree char *command = text_line(row->command, MAX_COMMAND_SHOWN);
	g_autofree char *text = g_strdup_printf(
	    "The outcome of %s is unknown: nightdesk stopped while it ran. The agent is told, and decides whether to start it again.\n\nIts command: %s",
	    row->name, command);
	messages_send(desk,
	    &(Message){ .kind = MESSAGE_NOTICE,
	        .thread = row->thread,
	        .text = text,
	        .tainted = row->tainted,
	        .private = row->private });
	wake_thread(desk, row,
	    "ended when nightdesk stopped, so its outcome is unknown: it may have done all, part or none of its work. The owner has been told",
	    NULL, NULL);
}

static bool
start(Desk *desk, G_GNUC_UNUSED GError **err)
{
	desk->jobs = g_new0(Jobs, 1);
	desk->jobs->by_name =
	    g_hash_table_new_full(g_str_hash, g_str_equal, NULL, background_job_free);
	return true;
}

static void
resume(Desk *desk)
{
	g_autoptr(json_t) rows = job_rows(desk->table, NULL);
	for (size_t i = 0; i < json_array_size(rows); i++) {
		JobRow row = job_row_from_json(json_array_get(rows, i));
		if (!g_hash_table_contains(desk->jobs->by_name, row.name))
			report_unknown(desk, &row);
	}
}

/* A stop does not wait for jobs, since its grace is seconds and they take hours. */
static bool
busy(Desk *desk)
{
	return desk->phase < PHASE_STOPPING && desk->has_jobs;
}

static void
stop(Desk *desk)
{
	g_hash_table_unref(desk->jobs->by_name);
	g_queue_clear_full(&desk->jobs->unmarked, g_free);
	g_clear_pointer(&desk->jobs, g_free);
}

const Part jobs_part = { .start = start, .resume = resume, .busy = busy, .stop = stop };
