/*
 * clock.h - times and durations, as people type and read them.
 *
 * Only daemon/, fleet/ and cli/ ask what time it is; the libraries are told.
 */
#pragma once

#include <stdbool.h>
#include <time.h>

#include <glib.h>

/* Microseconds since 1970, as g_get_real_time() gives; 0 is "none". */
typedef gint64 Time;

/* Of a file's st_mtim or st_ctim. */
Time time_from_timespec(struct timespec when);

/* "90s", "1h30m", "2 days", "500ms". A bare number is refused: its unit is a guess. */
bool duration_parse(const char *text, GTimeSpan *span, GError **err);

/* For a duration that a schema has passed, or NULL. */
GTimeSpan duration_or(const char *text, GTimeSpan fallback);

/* Its two largest units: "3d 4h", "45s". */
char *duration_format(GTimeSpan span);

/*
 * RFC 3339, and what people write for it: "2027-03-01 9:00", "2027/3/1",
 * "1 March 2027 5pm". Without an offset the time is zone's (NULL is UTC); of a
 * repeated hour it is the first. Dates that depend on the writer's country are refused.
 */
bool time_parse(const char *text, GTimeZone *zone, Time *time, GError **err);

/* RFC 3339, to the second. A NULL zone is UTC. */
char *time_format(Time time, GTimeZone *zone);

/* In a format of g_date_time_format(). */
char *time_format_as(Time time, GTimeZone *zone, const char *format);

/* An IANA zone, in any letter case. An unknown name is an error, never UTC. */
GTimeZone *zone_find(const char *name, GError **err);

/* The machine's. */
GTimeZone *zone_local(void);

/* How far its clocks are ahead of UTC at a time. Both are in seconds. */
gint64 zone_offset(GTimeZone *zone, gint64 seconds);

/* For a person to read. */
const char *zone_name(GTimeZone *zone);

/* How long to wait after the given number of failures: doubling, capped, with jitter. */
GTimeSpan backoff(int failures, GTimeSpan first, GTimeSpan longest);

/* time + step; but "none" stays so, and nothing else becomes it. */
Time time_shift(Time time, GTimeSpan step);
