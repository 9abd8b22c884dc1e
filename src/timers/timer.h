/*
 * timer.h - the file timers/NAME.md, read and checked.
 */
#pragma once

#include "base/file.h"
#include "base/note.h"
#include "timers/schedule.h"

#define TIMERS_DIR "timers"
#define TIMER_MAX_SIZE (64 * KIB)

typedef struct {
	json_t *fields; /* its front matter, and its body as "text" */
	Note *note;     /* owns fields */
	Schedule schedule;
} Timer;

/* every: counts from now. Errors start with path and, where there is one, the line. */
Timer *timer_parse(GBytes *bytes, const char *path, Zones *zones, Time now, GError **err);
void timer_free(Timer *timer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Timer, timer_free)

/* Reads an at: such as "tomorrow 9am" anew, as it was meant when the file was saved. */
void timer_count_from(Timer *timer, Time written);

/* Reads the cron, every or at of fields, in their timezone. Errors start "KEY: ". */
bool timer_read_schedule(
    const json_t *fields, Zones *zones, Time now, Schedule *schedule, GError **err);

/* The URLs of a watch:, each once and with its scheme. Errors start "watch: ". */
json_t *timer_read_watch(const json_t *given, GError **err);

/* The name of the timer in this entry of timers/; an error if it cannot hold one. */
char *timer_name(const char *entry, GError **err);

/* NAME.md, and timers/NAME.md. */
char *timer_entry(const char *name);
char *timer_path(const char *name);

/* Whether the agent made the timer that has these fields. */
bool timer_is_agents(const json_t *fields);
