/* A thread is explained from its row, which says why it stands, and its transcript. */
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "approvals/request.h"
#include "base/file.h"
#include "base/id.h"
#include "base/layout.h"
#include "base/text.h"
#include "base/transcript.h"
#include "cli/doctor.h"
#include "cli/probe.h"
#include "state/blockers.h"
#include "state/notice_row.h"

#define LONG_RUN (15 * G_TIME_SPAN_MINUTE)
#define OFTEN 3
#define CALL_SHOWN 120
#define MOST_RECENT 20

void
check_daemon(Doctor *doctor)
{
	const json_t *overview = doctor->overview;
	if (!field_bool(overview, "running")) {
		found_warning(doctor, "it is not running; events that wait: %.0f",
		    field_num(overview, "backlog"));
		remedy(doctor, "'nightdesk run' starts it; or have cron run --once");
	}
	if (field_bool(overview, "paused")) {
		found_warning(doctor, "the desk is paused");
		remedy(doctor, "nightdesk resume");
	}
	g_autoptr(GError) err = NULL;
	if (!cli_probe_daemon(doctor->cli, &err))
		found_error(doctor, EX_UNAVAILABLE, err,
		    "make room, or let the desk's owner write there");
	if (field_bool(overview, "running") && notice_row_has(doctor->table, "polling")) {
		found_warning(
		    doctor, "inotify refuses it, so it polls, and is a little late");
		remedy(doctor,
		    "raise fs.inotify.max_user_watches and max_user_instances; it then stops polling by itself");
	}
	if (found_nothing(doctor))
		found_well(doctor, "running");
}

void
explain_dead(Doctor *doctor, const char *box)
{
	const json_t *dead = json_object_get(doctor->overview, "dead");
	for (size_t i = 0; i < json_array_size(dead); i++) {
		const json_t *item = json_array_get(dead, i);
		if (!g_str_has_prefix(field_str(item, "file"), box))
			continue;
		found_fault(doctor, EX_TEMPFAIL, "%s was given up: %s",
		    field_str(item, "file"),
		    field_str(item, "reason") ?: "no reason was kept");
		remedy(doctor,
		    "mend the cause, then 'nightdesk retry --all'; or delete the file");
	}
}

/* One thread under examination. name is as a shell takes it. */
typedef struct {
	Doctor *doctor;
	const char *thread, *name;
} ThreadCase;

static char *
span_to(const Doctor *doctor, Time time)
{
	return duration_format(ABS(doctor->cli->now - time));
}

static void
explain_requests(const ThreadCase *c, const char *age)
{
	Doctor *doctor = c->doctor;
	g_autofree char *prefix = request_thread_prefix(c->thread);
	g_autoptr(GPtrArray) rows = table_rows(doctor->table, prefix, 0);
	for (guint i = 0; i < rows->len; i++) {
		const char *id = json_string_value(((const Row *)rows->pdata[i])->value);
		g_autoptr(Request) request = request_load(doctor->table, id);
		g_autofree char *summary = request_summary(request);
		found_warning(doctor, "%s has waited %s for request %s: %s", c->name, age,
		    id, summary);
		remedy(
		    doctor, "'nightdesk pending %s' shows it, and how to decide it", id);
	}
}

static void
explain_wait(const ThreadCase *c, const ThreadRow *row)
{
	g_autofree char *left = span_to(c->doctor, thread_row_until(row));
	if (thread_row_until(row)) {
		if (c->doctor->thread)
			found_well(c->doctor, "%s chose to sleep, and is due in %s",
			    c->name, left);
	} else if (thread_row_key(row)) {
		found_warning(c->doctor,
		    "%s waits, with no deadline, for an event with the key %s", c->name,
		    thread_row_key(row));
		remedy(c->doctor,
		    "if none will come, write to it, or 'nightdesk cancel %s'", c->name);
	}
}

static void
explain_state(const ThreadCase *c)
{
	Doctor *doctor = c->doctor;
	g_autoptr(ThreadRow) row = thread_row_load(doctor->table, c->thread);
	g_autofree char *age = span_to(doctor, row->since);
	unsigned blockers = thread_blockers(doctor->table, row, NULL);
	if (blockers & BLOCKED_THREAD_PAUSED) {
		found_warning(doctor, "%s is paused", c->name);
		remedy(doctor, "nightdesk resume %s", c->name);
	} else if (blockers & BLOCKED_BY_TRANSCRIPT) {
		found_fault(doctor, EX_IOERR, "%s waits for its transcript: %s", c->name,
		    row->reason);
		remedy(doctor,
		    "make that file readable and writable; the thread then goes on");
	} else if (blockers & BLOCKED_BY_MODEL) {
		g_autofree char *left = span_to(doctor, row->not_before);
		found_fault(doctor, EX_TEMPFAIL, "%s waits for the model, next in %s: %s",
		    c->name, left, row->reason);
		remedy(doctor,
		    "once the model works, 'nightdesk retry %s' goes on at once",
		    c->name);
	} else if (blockers & BLOCKED_BY_LIMIT) {
		found_fault(doctor, EX_TEMPFAIL, "%s has been held at a limit for %s: %s",
		    c->name, age, row->reason);
		remedy(doctor,
		    "decide it in 'nightdesk pending', or raise limits: in " CONFIG_FILE);
	} else if (blockers & BLOCKED_BY_LOGIN) {
		found_fault(doctor, EX_TEMPFAIL, "%s has been held for %s: %s", c->name,
		    age, row->reason);
		remedy(doctor, "sign in; 'nightdesk login' lists the logins");
	} else if (row->state == STATE_WAITING_APPROVAL) {
		explain_requests(c, age);
	} else if (row->state == STATE_WAITING_EVENT) {
		explain_wait(c, row);
	} else if (row->state == STATE_RUNNING &&
	    doctor->cli->now - row->since > LONG_RUN) {
		found_warning(doctor, "%s has been running for %s", c->name, age);
		remedy(doctor,
		    "see its last step in 'nightdesk show %s'; 'nightdesk cancel' stops it",
		    c->name);
	} else if (row->state == STATE_QUEUED &&
	    doctor->cli->now - MAX(row->since, row->not_before) > LONG_RUN) {
		found_warning(doctor, "%s has been queued for %s", c->name, age);
		remedy(doctor,
		    "start or resume the daemon, resume the thread's timer, or raise workers:");
	}
}

/* What a transcript has more than once, or should not have at all. */
typedef struct {
	json_t *calls; /* how often each was made, by its start and its hash */
	int crashes, unknown, runs, wakes, events;
	json_t *texts; /* the "source" of the last event; the "failure" of the last run */
} TranscriptCounts;

static void
count_calls(TranscriptCounts *counts, const json_t *calls)
{
	for (size_t i = 0; i < json_array_size(calls); i++) {
		const json_t *call = json_array_get(calls, i);
		g_autofree char *args = json_to_text(json_object_get(call, "args"));
		g_autofree char *start = text_line(args, CALL_SHOWN);
		g_autofree char *key = g_strdup_printf(
		    "%s %s#%08x", field_str(call, "name"), start, g_str_hash(args));
		json_object_set_new(
		    counts->calls, key, json_integer(field_int(counts->calls, key) + 1));
	}
}

static void
count_events(TranscriptCounts *counts, const json_t *events)
{
	for (size_t i = 0; i < json_array_size(events); i++) {
		const json_t *event = json_array_get(events, i);
		if (field_is(event, "source", "wait")) {
			counts->wakes++;
		} else if (!field_bool(event, "message")) {
			counts->events++;
			json_object_set_new(counts->texts, "source",
			    json_string(field_str(event, "source") ?: "the inbox"));
		}
	}
}

static void
count_record(TranscriptCounts *counts, const json_t *record)
{
	counts->unknown += field_bool(record, "unknown");
	counts->runs += field_is(record, "type", "end");
	counts->crashes += field_is(record, "reason", "the daemon died");
	if (field_is(record, "type", "state"))
		json_object_set_new(counts->texts, "failure",
		    field_is(record, "to", "failed")
		        ? json_string(field_str(record, "reason") ?: "")
		        : json_null());
	else if (field_is(record, "type", "reply"))
		count_calls(counts, json_object_get(record, "calls"));
	else if (field_is(record, "type", "input"))
		count_events(counts, json_object_get(record, "events"));
}

static const char *
commonest(json_t *counts)
{
	const char *key, *most = "";
	json_t *times;
	json_object_foreach(counts, key, times)
		if (json_integer_value(times) > field_int(counts, most))
			most = key;
	return most;
}

static void
explain_failures(const ThreadCase *c, const TranscriptCounts *counts)
{
	Doctor *doctor = c->doctor;
	const char *failure = field_str(counts->texts, "failure");
	if (failure && doctor->thread) {
		found_fault(doctor, EX_TEMPFAIL, "%s failed: %s", c->name, failure);
		remedy(doctor, "mend the cause, then 'nightdesk retry %s'", c->name);
	}
	if (counts->crashes) {
		found_warning(doctor,
		    "%s was taken up again after the daemon died (%dx), so the step under way may repeat",
		    c->name, counts->crashes);
		remedy(doctor,
		    "the daemon's stderr, or the kernel's log, says what ended it");
	}
	if (counts->unknown) {
		found_warning(doctor, "%s has a call whose outcome is unknown", c->name);
		remedy(doctor, "find it in 'nightdesk show %s', and look where it acts",
		    c->name);
	}
}

static void
explain_repeats(const ThreadCase *c, const TranscriptCounts *counts)
{
	Doctor *doctor = c->doctor;
	/* A thread that runs often makes its routine calls often. */
	const char *call = commonest(counts->calls);
	gint64 times = field_int(counts->calls, call);
	if (times >= OFTEN && (doctor->thread || times >= counts->runs + OFTEN)) {
		g_autofree char *brief = g_strndup(call, strrchr(call, '#') - call);
		found_warning(doctor,
		    "%s made the same call %" G_GINT64_FORMAT " times: %s", c->name,
		    times, brief);
		remedy(doctor,
		    "the model chose to; 'nightdesk show %s' has the results that did not satisfy it",
		    c->name);
	}
	if (counts->wakes > OFTEN) {
		found_warning(doctor, "%s polls: its own wait woke it %d times", c->name,
		    counts->wakes);
		remedy(doctor, "give it an event to wait for, or a timer with when:");
	}
	if (doctor->thread && counts->events >= OFTEN && counts->runs >= OFTEN) {
		found_warning(doctor,
		    "%s ran %d times, for %d events; the last came from %s", c->name,
		    counts->runs, counts->events, field_str(counts->texts, "source"));
		remedy(doctor,
		    "if those are repeats, give them an id, or a batch; see nightdesk-desk(5)");
	}
}

static void
explain_past(const ThreadCase *c)
{
	Doctor *doctor = c->doctor;
	g_autoptr(Transcript) transcript =
	    transcript_of(doctor->cli->root, c->thread, NULL);
	if (!transcript)
		return;
	Time since = doctor->thread ? 0 : doctor->cli->now - G_TIME_SPAN_DAY;
	off_t start = since
	    ? transcript_find_back(
	          transcript, transcript_size(transcript), "end", record_is_by, &since)
	    : 0;
	transcript_seek(transcript, MAX(start, 0));

	g_autoptr(json_t) calls = json_object(), texts = json_object();
	TranscriptCounts counts = { .calls = calls, .texts = texts };
	for (json_t *record; (record = transcript_next(transcript, NULL));
	     json_decref(record))
		if (!since || record_time(record) >= since)
			count_record(&counts, record);
	explain_failures(c, &counts);
	explain_repeats(c, &counts);
}

static void
explain(Doctor *doctor, const char *thread)
{
	g_autofree char *name = cli_quote(thread);
	ThreadCase c = { doctor, thread, name };
	explain_state(&c);
	explain_past(&c);
}

static int
newest_first(const void *a, const void *b, void *times)
{
	gint64 x = field_int(times, *(char *const *)a),
	       y = field_int(times, *(char *const *)b);
	return (x < y) - (x > y);
}

static void
add_recent_threads(const Doctor *doctor, json_t *threads)
{
	g_autoptr(GPtrArray) files = file_list(doctor->cli->root, THREADS_DIR);
	g_autoptr(json_t) times = json_object();
	for (guint i = 0; i < files->len; i++) {
		g_autofree char *path =
		    g_build_filename(THREADS_DIR, files->pdata[i], NULL);
		struct stat status;
		if (fstatat(doctor->cli->root, path, &status, 0) == 0)
			json_object_set_new(
			    times, files->pdata[i], json_integer(status.st_mtime));
	}
	g_ptr_array_sort_with_data(files, newest_first, times);
	for (guint i = 0; i < MIN(files->len, MOST_RECENT); i++) {
		g_autofree char *path =
		    g_build_filename(THREADS_DIR, files->pdata[i], NULL);
		g_autofree char *name = layout_thread_of(path);
		if (name)
			strings_add(threads, name);
	}
}

static void
check_one_thread(Doctor *doctor)
{
	g_autofree char *transcript = layout_transcript(doctor->thread);
	g_autoptr(ThreadRow) row = thread_row_load(doctor->table, doctor->thread);
	if (row->state == STATE_NEW && !file_exists(doctor->cli->root, transcript)) {
		found_fault(doctor, EX_NOINPUT, "there is no thread %s", doctor->thread);
		remedy(doctor, "'nightdesk status' and 'nightdesk log' name the threads");
	} else {
		explain(doctor, doctor->thread);
	}
}

static void
check_all_threads(Doctor *doctor)
{
	const json_t *open = json_object_get(doctor->overview, "threads");
	g_autoptr(json_t) threads = json_array();
	for (size_t i = 0; i < json_array_size(open); i++)
		strings_add(threads, field_str(json_array_get(open, i), "name"));
	add_recent_threads(doctor, threads);
	for (size_t i = 0; i < json_array_size(threads); i++)
		explain(doctor, json_string_value(json_array_get(threads, i)));
	explain_dead(doctor, INBOX_DIR);
}

void
check_threads(Doctor *doctor)
{
	if (doctor->thread)
		check_one_thread(doctor);
	else
		check_all_threads(doctor);
	if (found_nothing(doctor))
		found_well(doctor, "nothing is stuck, or repeats itself");
}
