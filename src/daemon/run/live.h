/*
 * live.h - show the model's words and a tool's output before they are on record.
 *
 * This is a side channel. It writes nothing to the store, and what a viewer is too slow
 * for is dropped. While nobody looks, a stream only keeps its latest bytes, so that a
 * viewer who comes late never starts in the middle of a secret.
 */
#pragma once

#include "daemon/desk/desk.h"
#include "sys/spawn.h"

typedef struct LiveStream LiveStream;

/* tool is NULL for the model's words. */
LiveStream *live_open(Desk *desk, const char *thread, const char *tool);
void live_close(LiveStream *stream);

/* stream is a LiveStream. bytes may end anywhere, even within a character or a secret. */
void live_write(const char *bytes, size_t size, void *stream);

/* Shows a child's stdout and stderr for as long as it runs. child may be NULL. */
void live_show_child(Desk *desk, const char *thread, const char *tool, Child *child);

/*
 * What a thread is doing, for a viewer who asks: {running, usd, tokens, streams: [{tool,
 * text}]}. The amounts are its run's.
 */
json_t *live_snapshot(Desk *desk, const char *thread);
