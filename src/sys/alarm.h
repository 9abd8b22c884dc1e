/*
 * alarm.h - the wall clock, and alarms that wake the main loop at a time on it.
 *
 * Unlike GLib's timeouts, an alarm counts through suspend. It also rings when
 * the clock is set, so whoever is woken looks at the time and sets it anew.
 */
#pragma once

#include "base/clock.h"

typedef struct WallClock WallClock;

/* The system's clock. */
WallClock *wall_clock_new(void);

/* A clock that stands still but for wall_clock_set(). */
WallClock *wall_clock_new_manual(Time now);
void wall_clock_set(WallClock *clock, Time now);

/* Its alarms have been freed by then. */
void wall_clock_free(WallClock *clock);

Time wall_clock_now(const WallClock *clock);

/* A time that counts only while the machine is awake, and is never set. */
gint64 wall_clock_awake(const WallClock *clock);

/* The earliest time that any of its alarms is set to, or 0. */
Time wall_clock_next_alarm(const WallClock *clock);

typedef struct Alarm Alarm;
typedef void AlarmRing(void *data);

Alarm *alarm_new(WallClock *clock, AlarmRing *ring, void *data);
void alarm_free(Alarm *alarm);

/* Replaces the time that was set; 0 is never. */
void alarm_set(Alarm *alarm, Time when);

/* Moves the time that is set, if any. */
void alarm_shift(Alarm *alarm, GTimeSpan step);

/* Sets it, unless it is set to ring earlier. */
void alarm_set_by(Alarm *alarm, Time when);
