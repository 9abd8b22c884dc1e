/*
 * wake_quota.h - how often a line of work may wake the agent in a day.
 *
 *	wakes/DAY/ORIGIN   {timers, threads, heard}: made since the owner last spoke there
 *
 * An origin is the thread in which the work began. What a thread sets going has its
 * origin, so neither a chain of follow-ups nor a tree of threads adds up to polling.
 */
#pragma once

#include "daemon/tools/call.h"

const char *wake_quota_origin(const Call *call);

/* Takes one from the origin's daily quota of what, unless limit are taken. */
bool wake_quota_take(const Call *call, const char *what, gint64 limit);
