/*
 * chunk.h - notes and transcripts, cut into what the index holds.
 *
 * A chunk is some lines of one file, of one date and trust: a whole note, unless
 * it is long. Line for line it matches the file, so a line that is not worth
 * finding is there, but empty.
 */
#pragma once

#include "base/clock.h"

/* A chunk ends at the first line break after this many bytes. */
#define CHUNK_SIZE 8192

typedef enum {
	TRUST_CONFIRMED,
	TRUST_INFERRED,
	TRUST_EXTERNAL
} Trust;

const char *trust_name(Trust trust);

typedef struct {
	const char *text;
	gint64 line; /* of the file, on which text starts */
	Time date;
	Time valid_from, expires; /* 0 for none */
	Trust trust;
	bool private; /* it is from a session that had read private text */
	bool
	    excerpt; /* only the owner's words, from a chunk that is tainted or private */
} Chunk;

/* The chunk is valid during the call. */
typedef void ChunkFound(const Chunk *chunk, void *data);

/* text is decoded. Its date is the one in path or front matter, else modified. */
void chunk_note(const char *path, const char *text, Time modified, GTimeZone *zone,
    ChunkFound *found, void *data);

/* A place in a transcript at which a chunk starts. */
typedef struct {
	gint64 offset;
	gint64 lines;   /* before it */
	gint64 session; /* the line on which the latest session starts */
	bool tainted, private;
} Bookmark;

/*
 * What was said and done in the transcript at fd, from *mark on. Leaves *mark at
 * the start of the last chunk, which may yet grow.
 */
void chunk_transcript(int fd, Bookmark *mark, ChunkFound *found, void *data);

/* A line of a chunk that is not blank, or a part of a long one. */
typedef struct {
	const char *start, *end;
	int line; /* of the chunk, from 0 */
} Paragraph;

/* An array of Paragraph, which point into text. */
GArray *chunk_paragraphs(const char *text);

/* Its paragraphs joined, as far as they are short, into units with a meaning. */
GArray *chunk_passages(const char *text);
