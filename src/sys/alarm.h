/*
 * alarm.h - wake the main loop at a time on the wall clock.
 *
 * Unlike GLib's timeouts, an alarm counts through suspend. It also rings when
 * the clock is set, so whoever is woken looks at the time and sets it anew.
 */
#pragma once

#include "base/clock.h"

typedef struct Alarm Alarm;
typedef void AlarmRing(void *data);

Alarm *alarm_new(AlarmRing *ring, void *data);
void alarm_free(Alarm *alarm);

/* Replaces the time that was set; 0 is never. */
void alarm_set(Alarm *alarm, Time when);

/* Sets it, unless it is set to ring earlier. */
void alarm_set_by(Alarm *alarm, Time when);

/* The earliest time that any alarm of the main loop is set to, or 0. */
Time alarm_earliest(void);
