/*
 * scan.h - find a file's text in the rest of the desk.
 *
 * What the daemon wrote about it can be redacted. Another note, a timer or a
 * tool's file that says the same is someone's own, and is only named. So is work
 * that waits in the inbox, and a thread or file that shares no more than a number.
 * Nothing here changes the desk, and a daemon may run: a search that is repeated reads
 * only what has changed.
 */
#pragma once

#include "forget/transcript_scan.h"

typedef struct {
	char *path;
	GBytes *before;
	GBytes *after; /* NULL if the file is to go, as a copy of the whole */
} Redaction;

typedef struct {
	int root;
	char *path;
	GBytes *content; /* NULL if the file is gone */
	Matcher *matcher;
	GPtrArray *found;     /* Redactions */
	GPtrArray *elsewhere; /* paths that are left alone */
	GPtrArray *requests;  /* paths of open requests, which must not change */
	GPtrArray
	    *rewritten;      /* the TranscriptScans that change, sources last; borrowed */
	json_t *attachments; /* paths of the kept files that go with a transcript */
	GPtrArray
	    *shared; /* of those that stay, as another thread or a note names them */

	/* What earlier searches have found out. */
	GHashTable *transcripts; /* TranscriptScans, by path */
	GHashTable
	    *clear;     /* the stamps of the files that held nothing, by pass and path */
	size_t phrases; /* how many the matcher then knew */
	char *drafts;   /* how the paths of its drafts begin */
} ForgetScan;

/* Learns the file's text and, of a private note, its earlier versions, which are to go.
 * More may then be learnt. */
ForgetScan *forget_scan_new(int root, const char *path, GError **err);
void forget_scan_free(ForgetScan *scan);

typedef enum {
	SEARCH_TO_LIST,  /* writes nothing */
	SEARCH_TO_DRAFT, /* also drafts the transcripts, in the cache */
	SEARCH_TO_APPLY, /* the same; but the files that would only be named are passed
	                    over */
} SearchPurpose;

bool forget_scan_search(ForgetScan *scan, SearchPurpose purpose, GError **err);

/* Whether the file still holds what has been learnt. */
bool forget_scan_is_current(const ForgetScan *scan);
