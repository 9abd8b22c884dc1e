#include "timers/timer.h"

#include <string.h>

#include "base/error.h"
#include "base/event.h"
#include "base/limits.h"
#include "base/note.h"
#include "base/text.h"
#include "base/when.h"

#define SUFFIX ".md"
#define MOST_WATCHED 100
#define WATCH_BYTES (TIMER_MAX_SIZE / 5)

/* clang-format off */
static const char schema[] = "{" JSON_TEXT(
	"type": "object", "additionalProperties": false, "properties":) "{" JSON_TEXT(
	"cron": {"type": "string", "maxLength": 1000},
	"every": {"type": "string", "maxLength": 100},
	"at": {"type": "string", "maxLength": 100},
	"start": {"type": "string", "maxLength": 100},
	"timezone": {"type": "string", "minLength": 1, "maxLength": 100},
	"catch_up": {"type": "boolean"},
	"overlap": {"type": "boolean"},
	"paused": {"type": "boolean"},
	"when": {"type": "string", "minLength": 1},
	"watch": {"type": "array", "items": {"type": "string"}},
	"confined": {"type": "boolean"},
	"review": {"enum": ["clean", "tainted"]},
	"description": {"type": "string"},
	"tools": {"type": "array", "items": {"type": "string"}},
	"model": {"type": "string", "minLength": 1},
	"by": {"enum": ["agent", "owner"]},
	"inherited": {"type": "object"},
	"urls": {"type": "array", "items": {"type": "string"}},
	"personal": {"type": "boolean"},
	"digest": {"type": "string", "maxLength": 100},
	"limits":) LIMITS_SCHEMA "," EVENT_PROPERTIES "}}";
/* clang-format on */

static bool
read_cron(const char *text, Time now, Schedule *schedule, GError **err)
{
	schedule->kind = SCHEDULE_CRON;
	if (!cron_parse(text, &schedule->cron, err))
		return false;
	if (!schedule_next(schedule, now))
		return fail(
		    err, EX_DATAERR, "'%s' never comes; check its day and month", text);
	return true;
}

static bool
read_every(const char *text, Time now, Schedule *schedule, GError **err)
{
	schedule->kind = SCHEDULE_EVERY;
	schedule->at = now - now % G_TIME_SPAN_SECOND;
	schedule->months = when_months(text);
	schedule->every = schedule->months * (30 * G_TIME_SPAN_DAY);
	if (!schedule->months && !duration_parse(text, &schedule->every, err))
		return false;
	if (schedule->every < G_TIME_SPAN_SECOND)
		return fail(err, EX_DATAERR, "'%s' is less than a second", text);
	return true;
}

static bool
read_at(const char *text, Time now, Schedule *schedule, GError **err)
{
	schedule->has_start = schedule->kind == SCHEDULE_EVERY;
	schedule->kind = schedule->has_start ? SCHEDULE_EVERY : SCHEDULE_AT;
	bool relative = false;
	if (!when_parse(text, schedule->zone, now, &schedule->at, &relative, err))
		return false;
	schedule->spelling = relative ? g_str_hash(text) | 1 : 0;
	return schedule->at > 0 || fail(err, EX_DATAERR, "'%s' is before 1970", text);
}

static bool
read_start(const char *text, Time now, Schedule *schedule, GError **err)
{
	if (schedule->kind != SCHEDULE_EVERY || schedule->has_start)
		return fail(err, EX_DATAERR, "it goes with every, and without at");
	return read_at(text, now, schedule, err);
}

static const struct {
	const char *key;
	bool (*read)(const char *text, Time now, Schedule *schedule, GError **err);
} kinds[] = { { "cron", read_cron }, { "every", read_every }, { "at", read_at },
	{ "start", read_start } };

bool
timer_read_schedule(
    const json_t *fields, Zones *zones, Time now, Schedule *schedule, GError **err)
{
	Schedule read = { .zone = zones_find(zones, field_str(fields, "timezone"), err) };
	if (!read.zone) {
		g_prefix_error(err, "timezone: ");
		return false;
	}
	for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
		const char *text = field_str(fields, kinds[i].key);
		if (text && read.kind == SCHEDULE_CRON)
			return fail(err, EX_DATAERR,
			    "%s: give only one of cron, every and at", kinds[i].key);
		if (text && !kinds[i].read(text, now, &read, err)) {
			g_prefix_error(err, "%s: ", kinds[i].key);
			return false;
		}
	}
	if (!read.kind)
		return fail(err, EX_DATAERR,
		    "it has no time; give cron, every or at in its front matter");
	*schedule = read;
	return true;
}

json_t *
timer_read_watch(const json_t *given, GError **err)
{
	g_autofree char *all = strings_join(given, "");
	if (json_array_size(given) > MOST_WATCHED || strlen(all) > WATCH_BYTES) {
		fail(err, EX_DATAERR, "watch: at most %d URLs, of %zu bytes in all",
		    MOST_WATCHED, WATCH_BYTES);
		return NULL;
	}
	g_autoptr(json_t) urls = json_array();
	for (size_t i = 0; i < json_array_size(given); i++) {
		g_autofree char *typed =
		    g_strstrip(g_strdup(json_string_value(json_array_get(given, i))));
		g_autofree char *url =
		    g_strconcat(strstr(typed, "://") ? "" : "https://", typed, NULL);
		if (!g_regex_match_simple(
		        "^https?://[^\\s/,]+(?:/\\S*)?\\z", url, G_REGEX_CASELESS, 0)) {
			fail(err, EX_DATAERR,
			    "watch: '%s' is not one http or https URL; list several as [URL, URL]",
			    typed);
			return NULL;
		}
		strings_add(urls, url);
	}
	return g_steal_pointer(&urls);
}

static bool
check_watch(json_t *fields, GError **err)
{
	g_autoptr(json_t) urls = timer_read_watch(json_object_get(fields, "watch"), err);
	json_object_del(fields, "watch");
	field_set_array(fields, "watch", urls);
	return urls != NULL;
}

static bool
check(Note *note, Zones *zones, Time now, Schedule *schedule, GError **err)
{
	static GOnce parsed = G_ONCE_INIT;
	if (!yaml_check_whole(note->front, json_constant(&parsed, schema), err))
		return false;
	if (!timer_read_schedule(note->front->root, zones, now, schedule, err) ||
	    !check_watch(note->front->root, err))
		return yaml_blame(note->front, err);
	if (text_is_blank(note->body))
		return fail(err, EX_DATAERR,
		    "%s:%d: say what to do, below the front matter", note->front->name,
		    note->body_line);
	return true;
}

Timer *
timer_parse(GBytes *bytes, const char *path, Zones *zones, Time now, GError **err)
{
	g_autofree char *text = text_decode_strict(bytes, path, err);
	Note *note = text ? note_parse(text, path, err) : NULL;
	if (!note)
		return NULL;
	g_autoptr(Timer) timer = g_new0(Timer, 1);
	timer->note = note;
	if (!check(note, zones, now, &timer->schedule, err))
		return NULL;
	timer->fields = note->front->root;
	field_set_str(timer->fields, "text", g_strchomp(note->body));
	/* "18:00" with new words is a new reminder. */
	if (timer->schedule.spelling && timer->schedule.kind == SCHEDULE_AT)
		timer->schedule.spelling ^= g_str_hash(note->body) << 1;
	return g_steal_pointer(&timer);
}

void
timer_count_from(Timer *timer, Time written)
{
	Schedule *schedule = &timer->schedule;
	if (schedule->spelling)
		when_parse(
		    field_str(timer->fields, "at") ?: field_str(timer->fields, "start"),
		    schedule->zone, written, &schedule->at, NULL, NULL);
}

void
timer_free(Timer *timer)
{
	note_free(timer->note);
	g_free(timer);
}

char *
timer_name(const char *entry, GError **err)
{
	if (g_str_has_suffix(entry, SUFFIX) && g_utf8_validate(entry, -1, NULL))
		return g_strndup(entry, strlen(entry) - strlen(SUFFIX));
	g_autofree char *shown = g_utf8_make_valid(entry, -1);
	fail(err, EX_DATAERR,
	    TIMERS_DIR "/%s: a timer's file is named NAME" SUFFIX ", in UTF-8; rename it",
	    shown);
	return NULL;
}

char *
timer_entry(const char *name)
{
	return g_strconcat(name, SUFFIX, NULL);
}

char *
timer_path(const char *name)
{
	return g_strconcat(TIMERS_DIR "/", name, SUFFIX, NULL);
}

bool
timer_is_agents(const json_t *fields)
{
	return field_is(fields, "by", "agent");
}
