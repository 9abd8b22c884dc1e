#include "state/overview.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "approvals/pending.h"
#include "base/file.h"
#include "base/layout.h"
#include "base/limits.h"
#include "base/text.h"
#include "outbox/lane.h"
#include "state/blockers.h"
#include "state/event_row.h"
#include "state/history_pause.h"
#include "state/job_row.h"
#include "state/lockout_row.h"
#include "state/notice_row.h"
#include "state/pause.h"
#include "state/spend_row.h"
#include "state/timer_row.h"

/* Work that has been due for this long is stuck. */
#define STUCK (15 * G_TIME_SPAN_MINUTE)

/* The age of the backlog is judged by this many of the queued threads. */
#define QUEUE_SAMPLE 1000

typedef struct {
	int root;
	const Table *table;
	GTimeZone *zone;
	Time now, oldest;
	size_t few;
	json_t *all, *problems;

} Overview;

static void
set_count(const Overview *overview, const char *key, size_t count)
{
	json_object_set_new(overview->all, key, json_integer((json_int_t)count));
}

static void
set_time(const Overview *overview, json_t *object, const char *key, Time time)
{
	g_autofree char *text = time ? time_format(time, overview->zone) : NULL;
	field_set_str(object, key, text);
}

#define problem(overview, ...)                                                           \
	json_array_append_new((overview)->problems, json_sprintf(__VA_ARGS__))

static json_t *
describe_thread(const Overview *overview, const ThreadRow *row)
{
	json_t *thread = json_pack("{ss ss ss* ss*}", "name", row->name, "state",
	    state_name(row->state), "reason", row->reason, "key", thread_row_key(row));
	g_autoptr(json_t) waits = json_array();
	for (size_t i = 0; i < json_array_size(row->waits); i++) {
		Wait wait = waits_get(row->waits, i);
		json_array_append_new(waits, json_pack("{ss*}", "key", wait.key));
		set_time(overview, json_array_get(waits, i), "until", wait.until);
	}
	field_set_array(thread, "waits", waits);
	set_time(overview, thread, "since", row->since);
	set_time(overview, thread, "until", row->not_before ?: thread_row_until(row));

	unsigned blockers = thread_blockers(overview->table, row, NULL);
	if (blockers & BLOCKED_BY_MODEL && row->failures > 5)
		strings_add(overview->problems, "the model keeps failing");
	if (blockers & BLOCKED_BY_TRANSCRIPT)
		problem(overview, "a thread waits for its transcript: %s", row->reason);
	if (blockers & BLOCKED_BY_LIMIT)
		strings_add(overview->problems,
		    "work is held at a limit; see 'nightdesk pending'");
	return thread;
}

static void
add_threads(Overview *overview)
{
	static const State order[] = { STATE_RUNNING, STATE_RETRY_SCHEDULED,
		STATE_WAITING_APPROVAL, STATE_QUEUED, STATE_WAITING_EVENT };
	size_t few[STATE_COUNT], counts[STATE_COUNT];
	for (State state = 0; state < STATE_COUNT; state++)
		few[state] = state == STATE_QUEUED ? MAX(overview->few, QUEUE_SAMPLE)
		                                   : overview->few;
	g_autoptr(GPtrArray) rows = thread_row_census(overview->table, few, counts);

	json_t *states = json_object(), *threads = json_array();
	for (size_t i = 0; i < G_N_ELEMENTS(order); i++) {
		json_object_set_new(states, state_name(order[i]),
		    json_integer((json_int_t)counts[order[i]]));
		size_t listed = 0;
		for (guint j = 0; j < rows->len; j++) {
			const ThreadRow *row = rows->pdata[j];
			if (row->state != order[i])
				continue;
			if (row->state == STATE_QUEUED)
				overview->oldest = MIN(
				    overview->oldest, MAX(row->since, row->not_before));
			if (listed++ < overview->few)
				json_array_append_new(
				    threads, describe_thread(overview, row));
		}
	}
	json_object_set_new(overview->all, "states", states);
	json_object_set_new(overview->all, "threads", threads);
}

static void
add_backlog(Overview *overview)
{
	g_autoptr(GPtrArray) names = file_list(overview->root, INBOX_DIR "/new");
	size_t waiting = 0;
	for (guint i = 0; i < names->len; i++) {
		if (file_is_temporary(names->pdata[i]) || ++waiting > 100)
			continue;
		g_autofree char *path =
		    g_build_filename(INBOX_DIR "/new", names->pdata[i], NULL);
		struct stat status;
		if (fstatat(overview->root, path, &status, AT_SYMLINK_NOFOLLOW) == 0)
			overview->oldest =
			    MIN(overview->oldest, status.st_ctime * G_TIME_SPAN_SECOND);
	}
	set_count(overview, "backlog", waiting + event_row_count(overview->table));
	set_count(overview, "backlog_seconds",
	    (overview->now - overview->oldest) / G_TIME_SPAN_SECOND);
	if (overview->now - overview->oldest > STUCK) {
		g_autofree char *age = duration_format(overview->now - overview->oldest);
		problem(overview, "work has been waiting for %s", age);
	}
}

/* Returns how many there are, their reasons aside. */
static size_t
add_dead(const Overview *overview, const char *dir, json_t *list)
{
	g_autoptr(GPtrArray) names = file_list(overview->root, dir);
	size_t count = 0;
	for (guint i = 0; i < names->len; i++) {
		if (g_str_has_suffix(names->pdata[i], ".reason") ||
		    ++count > overview->few)
			continue;
		g_autofree char *path = g_build_filename(dir, names->pdata[i], NULL);
		g_autofree char *beside = g_strconcat(path, ".reason", NULL);
		g_autofree char *reason =
		    file_read_text(overview->root, beside, 64 * KIB, NULL);
		g_autofree char *plain = text_plain(path);
		json_array_append_new(list,
		    json_pack("{ss ss*}", "file", plain, "reason",
		        reason ? g_strchomp(reason) : NULL));
	}
	if (count)
		problem(overview, "%zu in %s/", count, dir);
	return count;
}

static size_t
count_files(const Overview *overview, const char *dir)
{
	g_autoptr(GPtrArray) names = file_list(overview->root, dir);
	return names->len;
}

static void
add_spend(const Overview *overview, const Config *config)
{
	g_autofree char *day = time_format_as(overview->now, overview->zone, "%F");
	DaySpend today = spend_row_get(overview->table, NULL, day);

	json_t *limit = json_object();
	json_t *spend = json_pack("{sI sI so}", "input", (json_int_t)today.input,
	    "cached", (json_int_t)today.cached, "limit", limit);
	Limits limits = limits_read(config ? config_get(config, "limits") : NULL, NULL);
	spend_add_to_json(spend, today.used);
	spend_add_to_json(limit, spend_sum(limits.day, today.base));
	json_object_set_new(overview->all, "spend", spend);
	if (hold_was_asked(overview->table, (Hold){ .kind = HOLD_DAY }, day))
		problem(overview, "today's budget is spent; see 'nightdesk pending'");
}

static void
add_jobs(const Overview *overview)
{
	g_autoptr(json_t) rows = job_rows(overview->table, NULL);
	json_t *jobs = json_array();
	for (size_t i = 0; i < json_array_size(rows); i++) {
		JobRow row = job_row_from_json(json_array_get(rows, i));
		json_t *job = json_pack("{ss ss ss ss}", "name", row.name, "thread",
		    row.thread, "command", row.command, "folder", row.dir);
		set_time(overview, job, "since", row.started);
		json_array_append_new(jobs, job);
	}
	json_object_set_new(overview->all, "jobs", jobs);
}

static void
add_timers(const Overview *overview)
{
	json_t *timers = timer_row_upcoming(overview->table, MIN(overview->few, 5));
	for (size_t i = 0; i < json_array_size(timers); i++)
		set_time(overview, json_array_get(timers, i), "next",
		    field_int(json_array_get(timers, i), "next"));
	json_object_set_new(overview->all, "timers", timers);
}

static void
add_faults(const Overview *overview, const Config *config)
{
	if (!config || notice_row_has(overview->table, "config"))
		problem(overview, CONFIG_FILE " has a mistake");
	g_autoptr(json_t) targets = lane_targets(overview->table);
	for (size_t i = 0; i < json_array_size(targets); i++) {
		const char *target = json_string_value(json_array_get(targets, i));
		if (lane_is_stuck(overview->table, target))
			problem(overview, "the channel %s keeps failing", target);
	}
	g_autoptr(GPtrArray) lockouts = lockout_rows(overview->table);
	for (guint i = 0; i < lockouts->len; i++)
		problem(overview, "a model cannot be used: %s",
		    ((const Lockout *)lockouts->pdata[i])->error);
}

/* What keeps an event from being heard, answered or committed, though the daemon runs. */
static void
add_obstacles(const Overview *overview)
{
	g_autoptr(GError) link = NULL;
	if (!layout_check_links(overview->root, &link))
		problem(overview, "%s", link->message);
	if (pause_is_set(overview->table, PAUSE_THREAD, "main"))
		problem(
		    overview, "the thread main is paused; see 'nightdesk resume main'");
	if (notice_row_has(overview->table, "listen"))
		problem(overview,
		    "the listener cannot be opened, so no webhook is heard; see listen: in " CONFIG_FILE);
	g_autofree char *cause = history_pause_cause(overview->table);
	if (cause)
		problem(overview, "history is paused: %s", cause);
}

json_t *
overview_read(int root, const Table *table, const Config *config, Time now, size_t few)
{
	g_autoptr(GTimeZone) zone = config ? g_time_zone_ref(config->zone) : zone_local();
	bool running = store_is_attended(root),
	     paused = pause_is_set(table, PAUSE_DESK, NULL);
	Overview overview = { .root = root,
		.table = table,
		.zone = zone,
		.now = now,
		.oldest = now,
		.few = few,
		.all = json_pack("{sb sb}", "running", running, "paused", paused),
		.problems = json_array() };
	if (!running)
		problem(&overview,
		    "the daemon is not running; start it with 'nightdesk run'");
	if (paused)
		problem(&overview, "the desk is paused; see 'nightdesk resume'");

	add_faults(&overview, config);
	add_obstacles(&overview);
	add_threads(&overview);
	add_backlog(&overview);
	set_count(&overview, "requests", pending_count(root, table, now));
	set_count(&overview, "unread", count_files(&overview, OUTBOX_DIR "/new"));
	set_count(&overview, "undelivered", count_files(&overview, OUTBOX_DIR "/queue"));
	json_t *dead = json_array();
	set_count(&overview, "dead_events", add_dead(&overview, INBOX_DIR "/dead", dead));
	set_count(
	    &overview, "dead_messages", add_dead(&overview, OUTBOX_DIR "/dead", dead));
	json_object_set_new(overview.all, "dead", dead);
	add_jobs(&overview);
	add_timers(&overview);
	add_spend(&overview, config);
	json_object_set_new(overview.all, "problems", overview.problems);
	return overview.all;
}
