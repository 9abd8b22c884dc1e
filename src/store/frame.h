/*
 * frame.h - the format of the write-ahead log.
 *
 * The log is text: frames, each a header and the records of one cycle, and then
 * blanks, which the next frames overwrite.
 *
 *	frame NUMBER SIZE CRC32          in hex; the sum covers all but itself
 *	VERB <tab> TARGET <tab> OTHER <tab> BODY
 *
 *	put      KEY   -        JSON
 *	delete   KEY
 *	append   PATH  OFFSET   LINE
 *	create   PATH  STAGED
 *	replace  PATH  STAGED   the DIGEST that PATH must have; none if it must not exist
 *	remove   PATH  STAGED   DIGEST; STAGED is empty, and is there until this is done
 *	move     PATH  TO
 *	discard  PATH
 *	claim    PATH  TO       INODE and CTIME of the file that was moved
 *
 * Paths are URI-escaped, and nothing else holds a tab or a newline.
 */
#pragma once

#include <stdbool.h>

#include <glib.h>

/* These numbers are on disk: never change or reuse one. */
typedef enum {
	VERB_PUT = 0,
	VERB_DELETE = 1,
	VERB_APPEND = 2,
	VERB_CREATE = 3,
	VERB_REPLACE = 4,
	VERB_REMOVE = 5,
	VERB_MOVE = 6,
	VERB_DISCARD = 7,
	VERB_CLAIM = 8,
} FrameVerb;

/* NULL is written as, and read back as, "". */
typedef struct {
	FrameVerb verb;
	const char *target, *other, *body;
} Record;

GString *frame_new(void);
bool frame_is_empty(const GString *frame);
void frame_add(GString *frame, const Record *record);
void frame_seal(GString *frame, guint64 number);

/* The length of the valid frame that bytes begin with, or 0. */
size_t frame_check(const char *bytes, size_t size, guint64 *number);

/* Applies each record of a valid frame, which it cuts up, until apply returns false. */
typedef bool FrameApply(const Record *record, void *data, GError **err);
bool frame_apply(char *frame, size_t length, FrameApply *apply, void *data, GError **err);
