/*
 * transcript_scan.h - find a text in one transcript, and draft the file without it.
 *
 * A transcript may be large, and grows while its daemon runs. So it is streamed, and each
 * call goes on from the last run that the call before had seen.
 */
#pragma once

#include "base/transcript.h"
#include "forget/match.h"

/* What is being forgotten. */
typedef struct {
	int root;
	const char *path;
	Matcher *matcher;
	const json_t *prompts; /* the digests of the stored prompts that change */
	const char *drafts;    /* how the paths of drafts begin; NULL to write none */
} ForgetTarget;

typedef struct {
	char *path;
	bool source;  /* one of its runs wrote the file */
	bool related; /* it is on the same matter, so its own words are redacted too */
	bool changed; /* something in it is redacted */
	bool left;    /* a match stays */
	char *draft;  /* if changed and drafts are wanted: the new file, synced */

	ino_t inode;
	off_t learnt;                 /* how far sources have been learnt */
	off_t scanned;                /* its size at the last scan, or -1 */
	off_t settled, draft_settled; /* where its last run then began */
	bool left_settled;
	int root;
} TranscriptScan;

TranscriptScan *transcript_scan_new(int root, const char *path);

/* Deletes a draft that is still there. */
void transcript_scan_free(TranscriptScan *scan);

/* Has the next scan start from the beginning. */
void transcript_scan_reset(TranscriptScan *scan);

/* Learns the owner's words in the runs that wrote the file, which often paraphrases them.
 */
bool transcript_scan_learn(
    TranscriptScan *scan, const ForgetTarget *target, GError **err);

bool transcript_scan_run(TranscriptScan *scan, const ForgetTarget *target, GError **err);
