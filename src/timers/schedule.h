/*
 * schedule.h - the times at which a timer is due: its slots.
 */
#pragma once

#include "base/json.h"
#include "timers/cron.h"
#include "timers/zones.h"

typedef enum {
	SCHEDULE_NONE,
	SCHEDULE_CRON,
	SCHEDULE_EVERY,
	SCHEDULE_AT,
} ScheduleKind;

/* A plain value, which borrows its zone. */
typedef struct {
	GTimeZone *zone;
	Cron cron;
	GTimeSpan every;
	int months;     /* with every: a number of calendar months, which every only
	                   approximates */
	bool has_start; /* with every: at is the first slot */
	Time at;        /* with every: the time from which it counts */
	guint spelling; /* if at was read from words like "tomorrow": their hash */
	ScheduleKind kind;
} Schedule;

/* The first slot later than after, or 0. */
Time schedule_next(const Schedule *schedule, Time after);

/*
 * How many slots lie later than after, up to and including until; and the last
 * of them. Of a cron's, only 100,000 or so are counted: the rest are estimated.
 */
gint64 schedule_count(const Schedule *schedule, Time after, Time until, Time *last);

/* Of one that recurs: the least time between two slots, if that is less than a day. */
GTimeSpan schedule_shortest_gap(const Schedule *schedule, Time now);

/* Whether both say the same, however they were spelled and whenever they were read. */
bool schedule_equal(const Schedule *a, const Schedule *b);

json_t *schedule_to_json(const Schedule *schedule);

/* SCHEDULE_NONE for NULL, and for a zone that the machine no longer has. */
Schedule schedule_from_json(const json_t *json, Zones *zones);
