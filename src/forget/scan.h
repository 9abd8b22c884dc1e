/*
 * scan.h - find a file's text in the rest of the desk.
 *
 * What the daemon wrote about it can be redacted. Another note, a timer or a
 * tool's file that says the same is someone's own, and is only named. So is work
 * that waits in the inbox, and a thread or file that shares no more than a number.
 * Nothing here changes the desk.
 */
#pragma once

#include "forget/match.h"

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
	GPtrArray *found;      /* Redactions */
	GPtrArray *elsewhere;  /* paths that are left alone */
	GPtrArray *requests;   /* paths of open requests, which must not change */
	GHashTable *unrelated; /* the transcripts that are on another matter */
	json_t *attachments;   /* paths of the kept files that go with a transcript */
	GPtrArray
	    *shared; /* of those that stay, as another thread or a note names them */
} ForgetScan;

/* Learns the file's text and, of a private note, its earlier versions, which are to go.
 * More may then be learnt. */
ForgetScan *forget_scan_new(int root, const char *path, GError **err);
void forget_scan_free(ForgetScan *scan);

void forget_scan_search(ForgetScan *scan);
