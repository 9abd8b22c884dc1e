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
#include "state/thread_row.h"
#include "timers/timer_row.h"

/* Work that has been due for this long is stuck. */
#define STUCK (15 * G_TIME_SPAN_MINUTE)

typedef struct {
	int root;
	const Table *table;
	GTimeZone *zone;
	Time now, oldest;
	size_t few;
	json_t *all, *problems;
	size_t states[STATE_COUNT];
	json_t *threads[STATE_COUNT];
} Survey;

static void
set_count(const Survey *survey, const char *key, size_t count)
{
	json_object_set_new(survey->all, key, json_integer((json_int_t)count));
}

static void
set_time(const Survey *survey, json_t *object, const char *key, Time time)
{
	g_autofree char *text = time ? time_format(time, survey->zone) : NULL;
	field_set_str(object, key, text);
}

#define problem(survey, ...)                                                             \
	json_array_append_new((survey)->problems, json_sprintf(__VA_ARGS__))

/* A row starts with its state, so that the many need not be parsed to be counted. */
static bool
visit_slot(G_GNUC_UNUSED const char *key, const char *value, size_t size, void *data)
{
	Survey *survey = data;
	const char *start = value + MIN(size, strlen("{\"state\":\""));
	g_autofree char *name = g_strndup(start, strcspn(start, "\"\n"));
	State state = state_from_name(name);
	bool listed = survey->states[state]++ < survey->few;
	if (!listed && (state != STATE_QUEUED || survey->states[state] > 1000))
		return true;

	g_autoptr(json_t) row = json_from_text(value, size, NULL);
	g_autoptr(ThreadRow) slot = thread_row_from_json(row);
	if (state == STATE_QUEUED)
		survey->oldest = MIN(survey->oldest, MAX(slot->since, slot->not_before));
	if (!listed)
		return true;
	json_t *thread = json_pack("{ss ss ss* ss*}", "name", slot->name, "state", name,
	    "reason", slot->reason, "key", slot->key);
	set_time(survey, thread, "since", slot->since);
	set_time(
	    survey, thread, "until", slot->not_before ? slot->not_before : slot->until);
	json_array_append_new(survey->threads[state], thread);
	if (state == STATE_RETRY_SCHEDULED && slot->failures > 5)
		strings_add(survey->problems, "the model keeps failing");
	if (slot->hold && state == STATE_WAITING_APPROVAL)
		strings_add(
		    survey->problems, "work is held at a limit; see 'nightdesk pending'");
	return true;
}

static void
survey_threads(Survey *survey)
{
	static const State order[] = { STATE_RUNNING, STATE_RETRY_SCHEDULED,
		STATE_WAITING_APPROVAL, STATE_QUEUED, STATE_WAITING_EVENT };
	for (State state = 0; state < STATE_COUNT; state++)
		survey->threads[state] = json_array();
	table_scan(survey->table, "thread/", visit_slot, survey);

	json_t *states = json_object(), *threads = json_array();
	for (size_t i = 0; i < G_N_ELEMENTS(order); i++) {
		json_object_set_new(states, state_name(order[i]),
		    json_integer((json_int_t)survey->states[order[i]]));
		json_array_extend(threads, survey->threads[order[i]]);
	}
	for (State state = 0; state < STATE_COUNT; state++)
		json_decref(survey->threads[state]);
	json_object_set_new(survey->all, "states", states);
	json_object_set_new(survey->all, "threads", threads);
}

static void
survey_backlog(Survey *survey)
{
	g_autoptr(GPtrArray) names = file_list(survey->root, INBOX_DIR "/new");
	size_t waiting = 0;
	for (guint i = 0; i < names->len; i++) {
		if (file_is_temporary(names->pdata[i]) || ++waiting > 100)
			continue;
		g_autofree char *path =
		    g_build_filename(INBOX_DIR "/new", names->pdata[i], NULL);
		struct stat status;
		if (fstatat(survey->root, path, &status, AT_SYMLINK_NOFOLLOW) == 0)
			survey->oldest =
			    MIN(survey->oldest, status.st_ctime * G_TIME_SPAN_SECOND);
	}
	set_count(survey, "backlog", waiting + table_count(survey->table, "event/"));
	set_count(survey, "backlog_seconds",
	    (survey->now - survey->oldest) / G_TIME_SPAN_SECOND);
	if (survey->now - survey->oldest > STUCK) {
		g_autofree char *age = duration_format(survey->now - survey->oldest);
		problem(survey, "work has been waiting for %s", age);
	}
}

/* Returns how many there are, their reasons aside. */
static size_t
survey_dead(const Survey *survey, const char *dir, json_t *list)
{
	g_autoptr(GPtrArray) names = file_list(survey->root, dir);
	size_t count = 0;
	for (guint i = 0; i < names->len; i++) {
		if (g_str_has_suffix(names->pdata[i], ".reason") || ++count > survey->few)
			continue;
		g_autofree char *path = g_build_filename(dir, names->pdata[i], NULL);
		g_autofree char *beside = g_strconcat(path, ".reason", NULL);
		g_autofree char *reason =
		    file_read_text(survey->root, beside, 64 * KIB, NULL);
		g_autofree char *plain = text_plain(path);
		json_array_append_new(list,
		    json_pack("{ss ss*}", "file", plain, "reason",
		        reason ? g_strchomp(reason) : NULL));
	}
	if (count)
		problem(survey, "%zu in %s/", count, dir);
	return count;
}

static size_t
count_files(const Survey *survey, const char *dir)
{
	g_autoptr(GPtrArray) names = file_list(survey->root, dir);
	return names->len;
}

static void
survey_spend(const Survey *survey, const Config *config)
{
	g_autofree char *day = time_format_as(survey->now, survey->zone, "%F");
	g_autofree char *key = g_strconcat("spend/", day, NULL);
	g_autoptr(json_t) row = table_get(survey->table, key);
	g_autoptr(json_t) asked = table_get(survey->table, "limit/day");
	json_t *limit = json_object();
	json_t *spend =
	    json_pack("{sI sI so}", "input", (json_int_t)field_int(row, "input"),
	        "cached", (json_int_t)field_int(row, "cached"), "limit", limit);
	Limits limits = limits_read(config ? config_get(config, "limits") : NULL, NULL);
	spend_add_to_json(spend, spend_from_json(row));
	spend_add_to_json(
	    limit, spend_sum(limits.day, spend_from_json(json_object_get(row, "base"))));
	json_object_set_new(survey->all, "spend", spend);
	if (g_strcmp0(json_string_value(asked), day) == 0)
		problem(survey, "today's budget is spent; see 'nightdesk pending'");
}

static void
survey_timers(const Survey *survey)
{
	json_t *timers = timer_row_upcoming(survey->table, MIN(survey->few, 5));
	for (size_t i = 0; i < json_array_size(timers); i++)
		set_time(survey, json_array_get(timers, i), "next",
		    field_int(json_array_get(timers, i), "next"));
	json_object_set_new(survey->all, "timers", timers);
}

static void
survey_faults(const Survey *survey, const Config *config)
{
	if (!config || table_has(survey->table, "notice/config"))
		problem(survey, CONFIG_FILE " has a mistake");
	g_autoptr(json_t) targets = lane_targets(survey->table);
	for (size_t i = 0; i < json_array_size(targets); i++) {
		const char *target = json_string_value(json_array_get(targets, i));
		if (lane_is_stuck(survey->table, target))
			problem(survey, "the channel %s keeps failing", target);
	}
	g_autoptr(GPtrArray) lockouts = table_rows(survey->table, "lockout/", 0);
	for (guint i = 0; i < lockouts->len; i++)
		problem(survey, "a model cannot be used: %s",
		    field_str(((const Row *)lockouts->pdata[i])->value, "error"));
}

json_t *
overview_read(int root, const Table *table, const Config *config, Time now, size_t few)
{
	g_autoptr(GTimeZone) zone = config ? g_time_zone_ref(config->zone) : zone_local();
	bool running = store_is_attended(root), paused = table_has(table, "paused/desk");
	Survey survey = { .root = root,
		.table = table,
		.zone = zone,
		.now = now,
		.oldest = now,
		.few = few,
		.all = json_pack("{sb sb}", "running", running, "paused", paused),
		.problems = json_array() };
	if (!running)
		problem(
		    &survey, "the daemon is not running; start it with 'nightdesk run'");
	if (paused)
		problem(&survey, "the desk is paused; see 'nightdesk resume'");

	survey_faults(&survey, config);
	survey_threads(&survey);
	survey_backlog(&survey);
	set_count(&survey, "requests", pending_count(root, table, now));
	set_count(&survey, "unread", count_files(&survey, OUTBOX_DIR "/new"));
	set_count(&survey, "undelivered", count_files(&survey, OUTBOX_DIR "/queue"));
	json_t *dead = json_array();
	set_count(&survey, "dead_events", survey_dead(&survey, INBOX_DIR "/dead", dead));
	set_count(
	    &survey, "dead_messages", survey_dead(&survey, OUTBOX_DIR "/dead", dead));
	json_object_set_new(survey.all, "dead", dead);
	survey_timers(&survey);
	survey_spend(&survey, config);
	json_object_set_new(survey.all, "problems", survey.problems);
	return survey.all;
}
