/*
 * index_sync.h - keep the search index in step with the files, off the main loop.
 *
 * Edits are only noted as they come. One worker thread at a time applies them: at
 * low priority once the desk is quiet, or at once when someone searches.
 */
#pragma once

#include "base/layout.h"
#include "daemon/desk/desk.h"
#include "search/search.h"

/*
 * A command puts a file here, and the daemon removes it once the index has every
 * edit made before. That saves the command a look at each file.
 */
#define SEARCH_ASKS_DIR CACHE_DIR "/asks"

/* Runs on the worker. Its lookup has sources, changed, stop and now. */
typedef bool SearchWork(Lookup *lookup, void *data, GError **err);

/* Runs on the main loop, unless the daemon stops first. err is NULL on success. */
typedef void SearchDone(const GError *err, void *data);

/* Queues work, which must update the index if it succeeds. free_data is always called. */
void search_submit(
    Desk *desk, SearchWork *work, SearchDone *done, void *data, GDestroyNotify free_data);

/* The knowledge: folders, absolute, ending in NULL. Valid until the loop turns. */
const char *const *search_folders(Desk *desk);
