/*
 * describe.h - a schedule as a person would say it.
 */
#pragma once

#include "timers/schedule.h"

/* "at 08:00 on Monday to Friday", "every 1h 30m". The zone is not named. */
char *schedule_describe(const Schedule *schedule);
