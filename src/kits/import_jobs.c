/*
 * import_jobs.c - another agent's scheduled job, as a paused timer with the same slots.
 */
#include "kits/import.h"

#include <string.h>

#include "base/error.h"
#include "base/front.h"
#include "base/slug.h"
#include "base/text.h"
#include "timers/describe.h"
#include "timers/timer.h"

static bool
is_any(const char *field)
{
	return g_str_equal(field, "*");
}

/*
 * Both agents match a day by its number or its weekday unless one is exactly a star.
 * We need both if either only starts with one, so such a star becomes a range.
 */
static void
keep_either_day(char **fields)
{
	static const char *const ranges[] = {
		[CRON_DAY] = "1-31", [CRON_WEEKDAY] = "0-6"
	};
	if (is_any(fields[CRON_DAY]) || is_any(fields[CRON_WEEKDAY]))
		return;
	for (int i = CRON_DAY; i <= CRON_WEEKDAY; i += CRON_WEEKDAY - CRON_DAY) {
		g_autofree char *given = fields[i];
		fields[i] = *given == '*' ? g_strconcat(ranges[i], given + 1, NULL)
		                          : g_steal_pointer(&given);
	}
}

static char *
five_fields(Import *import, const ImportedJob *job, GError **err)
{
	g_autofree char *text = g_strdelimit(g_strstrip(g_strdup(job->cron)), "?", '*');
	g_auto(GStrv) fields = g_regex_split_simple("\\s+", text, 0, 0);
	if (g_strv_length(fields) == CRON_FIELDS + 1) {
		char **place = fields + job->seconds_field;
		g_autofree char *seconds = *place;
		memmove(place, place + 1,
		    (CRON_FIELDS + 1 - job->seconds_field) * sizeof *place);
		guint64 second = 0;
		if (!g_ascii_string_to_unsigned(seconds, 10, 0, 59, &second, NULL)) {
			fail(err, EX_DATAERR, "'%s' runs several times in a minute",
			    job->cron);
			return NULL;
		}
		if (second)
			addition_leave_out(import->addition,
			    "the seconds of the job '%s': it runs on the minute",
			    job->name);
	}
	if (g_strv_length(fields) == CRON_FIELDS)
		keep_either_day(fields);
	return g_strjoinv(" ", fields);
}

/* duration_format() rounds to two units. */
static char *
exact_duration(GTimeSpan span)
{
	char *text = duration_format(span);
	if (duration_or(text, 0) == span)
		return text;
	g_free(text);
	return g_strdup_printf("%" G_GINT64_FORMAT "ms", span / G_TIME_SPAN_MILLISECOND);
}

static bool
set_schedule(Import *import, const ImportedJob *job, json_t *front, GError **err)
{
	if (job->obstacle)
		return fail(err, EX_DATAERR, "%s", job->obstacle);
	if (job->cron) {
		g_autofree char *cron = five_fields(import, job, err);
		g_autoptr(GTimeZone) local = zone_local();
		bool at_home = g_str_equal(zone_name(local), zone_name(import->zone));
		field_set_str(front, "cron", cron);
		field_set_str(front, "timezone",
		    !text_is_blank(job->zone) ? job->zone
		        : at_home             ? NULL
		                              : zone_name(local));
		return cron != NULL;
	}
	if (job->every > 0) {
		g_autofree char *every = exact_duration(job->every);
		g_autofree char *start =
		    job->start ? time_format(job->start, import->zone) : NULL;
		field_set_str(front, "every", every);
		field_set_str(front, "start", start);
		return true;
	}
	if (job->at <= import->now)
		return fail(err, EX_DATAERR,
		    job->at ? "its time has passed" : "its schedule cannot be read");
	g_autofree char *at = time_format(job->at, import->zone);
	field_set_str(front, "at", at);
	return true;
}

/* NULL if an earlier import has made this job's timer. */
static char *
free_name(const Import *import, const ImportedJob *job, const char *description)
{
	g_autofree char *stem = slug_of_import(job->name ?: "") ?: g_strdup("job");
	for (int count = 1;; count++) {
		g_autofree char *name =
		    count == 1 ? g_strdup(stem) : g_strdup_printf("%s-%d", stem, count);
		g_autofree char *path = timer_path(name);
		if (!addition_has(import->addition, path))
			return g_steal_pointer(&name);
		g_autofree char *text = addition_read(import->addition, path, NULL);
		g_autofree char *theirs =
		    text ? front_value(text, "description", 1000) : NULL;
		if (g_strcmp0(theirs, description) == 0)
			return NULL;
	}
}

static bool
add_timer(Import *import, const ImportedJob *job, GError **err)
{
	g_autofree char *words =
	    g_strdup_printf("%s (%s's job %s)", job->name, import->agent, job->id);
	g_autofree char *description = text_line(words, 1000);
	g_autofree char *name = free_name(import, job, description);
	g_autoptr(json_t) front = json_pack("{ss}", "description", description);
	if (!name || !set_schedule(import, job, front, err))
		return !name;
	json_object_set_new(front, "paused", json_true());

	g_autofree char *called = g_strdup_printf("the job '%s'", job->name);
	g_autofree char *body = import_redact(import, job->text ?: "", called);
	g_autofree char *path = timer_path(name);
	g_autoptr(GBytes) bytes = bytes_take_text(note_render(front, body));
	if (g_bytes_get_size(bytes) > TIMER_MAX_SIZE)
		return fail(err, EX_DATAERR, "its text is longer than 64 KiB");
	g_autoptr(Zones) zones = zones_new(import->zone);
	g_autoptr(Timer) timer = timer_parse(bytes, path, zones, import->now, err);
	if (timer && addition_put(import->addition, path, bytes, false)) {
		g_autofree char *when = schedule_describe(&timer->schedule);
		g_string_append_printf(import->timers, "  %s: %s%s\n", name, when,
		    job->disabled ? " (it was switched off)" : "");
	}
	return timer != NULL;
}

void
import_job(Import *import, const ImportedJob *given)
{
	ImportedJob job = *given;
	g_autofree char *digest = text_digest(job.text ?: "", strlen(job.text ?: ""));
	job.id = job.id ?: digest;
	job.name = text_is_blank(job.name) ? job.id : job.name;
	g_autoptr(GError) err = NULL;
	if (!add_timer(import, &job, &err) && err)
		addition_leave_out(
		    import->addition, "the job '%s': %s", job.name, err->message);
}
