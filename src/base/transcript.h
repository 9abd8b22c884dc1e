/*
 * transcript.h - read a thread's records, one at a time, from anywhere in the file.
 *
 * Memory does not grow with the file. A line without its end is still being written, and
 * is not read.
 */
#pragma once

#include <sys/types.h>

#include "base/clock.h"
#include "base/json.h"

typedef struct Transcript Transcript;

/* Stands at the start. EX_DATAERR if it is no regular file. */
Transcript *transcript_open(int root, const char *path, GError **err);
Transcript *transcript_of(int root, const char *thread, GError **err);
void transcript_free(Transcript *transcript);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Transcript, transcript_free)

/* As it was when it was opened. */
off_t transcript_size(const Transcript *transcript);
ino_t transcript_inode(const Transcript *transcript);

off_t transcript_offset(const Transcript *transcript);
void transcript_seek(Transcript *transcript, off_t offset);

/* The next line without its end, valid until the next call; NULL at the end. */
const char *transcript_line(Transcript *transcript, size_t *size);

/* Once that has returned NULL: what follows the last whole line, or NULL. */
const char *transcript_torn_line(const Transcript *transcript);

/* The next record of this type or, with NULL, of any. What is no record is passed over.
 */
json_t *transcript_next(Transcript *transcript, const char *type);

/*
 * The offset of the last record of this type that starts before before and that wanted,
 * unless it is NULL, accepts; or -1. It leaves the position anywhere.
 */
typedef bool RecordWanted(const json_t *record, void *data);
off_t transcript_find_back(Transcript *transcript, off_t before, const char *type,
    RecordWanted *wanted, void *data);

/* False if any read has failed, which the other calls take for the end. */
bool transcript_check(const Transcript *transcript, GError **err);

/* A record's "at", or 0. */
Time record_time(const json_t *record);

/* A RecordWanted for a record that is no later than *time. */
bool record_is_by(const json_t *record, void *time);

/* The records in a thread's last size bytes; *whole says whether that is all of them. */
json_t *transcript_tail(
    int root, const char *thread, size_t size, bool *whole, GError **err);
