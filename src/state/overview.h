/*
 * overview.h - how a desk stands, for status, the page and the metrics.
 *
 * It only reads, so it serves with or without a daemon.
 */
#pragma once

#include "base/config.h"
#include "store/table.h"

/*
 *	running, paused   the daemon; the desk
 *	states            {STATE: how many threads}
 *	threads           the first few of each state:
 *	                  [{name, state, since, reason, until, key, waits}]
 *	jobs              [{name, thread, command, folder, since}]
 *	backlog           how many events are not done
 *	backlog_seconds   the age of the oldest that is due
 *	requests, unread, undelivered, dead_events, dead_messages   how many
 *	dead              the first few: [{file, reason}]
 *	timers            the next few: [{name, next}]
 *	spend             today's {usd, tokens, runs, input, cached, limit}
 *	problems          [text]: what a monitor should raise
 *
 * Times are RFC 3339. config may be NULL, if it cannot be read.
 */
json_t *overview_read(
    int root, const Table *table, const Config *config, Time now, size_t few);
