/*
 * publish.h - apply the log's committed records to the desk's files.
 *
 * Publishing a record may be repeated any number of times, and syncs nothing:
 * the log vouches for it until the next snapshot, before which publish_sync()
 * makes all of it durable. One thread at a time.
 */
#pragma once

#include "store/files.h"

typedef struct Publisher Publisher;

/* files must outlive it. */
Publisher *publisher_new(const Files *files);
void publisher_free(Publisher *publisher);

/*
 * The record's texts are borrowed until the flush. Lines are written first, each file's
 * at once, so whoever sees a reply finds it in the transcript.
 */
bool publish_add(Publisher *publisher, const Record *record, GError **err);
bool publish_flush(Publisher *publisher, GError **err);

bool publish_sync(Publisher *publisher, GError **err);

/* The body of a claim record, for the file that is now at path. */
char *publish_identify(const Files *files, const char *path);
