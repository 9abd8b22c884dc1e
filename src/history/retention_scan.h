/*
 * retention_scan.h - find the transcripts and finished files that have been kept long
 * enough.
 *
 * A scan only reads, and shares nothing with its maker, so it can run on a thread.
 */
#pragma once

#include "base/clock.h"

/* A period that never ends. */
#define FOREVER 0

typedef struct {
	int root;
	Time now;
	GTimeSpan threads, files;
	GHashTable *active; /* the transcripts of threads that are not over */
	GString *in_hand;   /* text that may name files which are still needed */

	GPtrArray *expired; /* paths */
	Time next;          /* before which nothing more expires; 0 is never */
	GPtrArray *aged;    /* transcripts that stay, but whose start has expired */
} RetentionScan;

RetentionScan *retention_scan_new(int root, Time now, GTimeSpan threads, GTimeSpan files);
void retention_scan_free(RetentionScan *scan);

void retention_scan_run(RetentionScan *scan);

/* Whether an expired file has been left alone since. */
bool retention_scan_still_expired(const RetentionScan *scan, const char *path);
