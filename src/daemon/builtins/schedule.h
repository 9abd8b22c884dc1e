/*
 * schedule.h - the parts of the tool `schedule`.
 *
 *	schedule.c         the tool, and sub-tasks
 *	schedule_timer.c   setting, replacing and cancelling a timer
 *	schedule_file.c    a timer's file, and the labels of its text
 *	schedule_watch.c   the URLs that it watches
 *	schedule_list.c    listing timers
 *
 * What it makes has its caller's settings and labels, so that it can do no more than
 * the caller could. A function that returns text returns the call's result.
 */
#pragma once

#include "daemon/tools/call.h"
#include "timers/timer.h"

/* NULL for a blank one: some models fill in every parameter. */
const char *schedule_argument(const Call *call, const char *key);

/* The caller's settings, with the tools that it asks for if they are among its own. */
bool schedule_inherit(const Call *call, ThreadSettings *settings, GError **err);

/* What to call the timer or thread that a call makes; NULL if its words may not say. */
char *schedule_name_for(const Call *call);

/* What a call would do to a timer. */
typedef struct {
	char *name;    /* of the old timer, if any */
	GBytes *bytes; /* its file */
	Timer *old;
	json_t *fields; /* the new one's times; NULL if the call only cancels */
	const char *text;
	json_t *
	    quoted; /* the owner's sentences that text is, if it needs that to be clean */
	Schedule schedule;
	ThreadSettings settings;
	json_t *watch;             /* its URLs, or NULL */
	const char *watch_concern; /* why a fetch of one would be asked about, or NULL */
	bool needs_two;            /* of two people */
	bool confined;             /* outside content may have chosen one */
	bool watch_private;
} TimerChange;

/* Checks all the arguments, and changes nothing. */
bool timer_change_plan(TimerChange *change, const Call *call, GError **err);
void timer_change_clear(TimerChange *change);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TimerChange, timer_change_clear)

/* The part of the plan for the URLs that the call gives, or else the old timer's. */
bool timer_change_plan_watch(TimerChange *change, const Call *call, GError **err);
bool schedule_gives_watch(const Call *call);

/* Why the owner must be asked first, or NULL. */
const char *timer_change_concern(const TimerChange *change, const Call *call);

/* The new file of the timer of this name. A private text is stored beside it. */
GBytes *timer_change_render(
    const TimerChange *change, const Call *call, const char *name);

/* Adds to outcome's changed and saw. */
char *timer_change_apply(
    const TimerChange *change, const Call *call, Outcome *outcome, GError **err);

/* Sets outcome's labels to those of the timers that it shows. */
char *schedule_list(const Call *call, Outcome *outcome);
