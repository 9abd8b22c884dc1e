/*
 * sse.h - server-sent events, from bytes that arrive in any pieces.
 */
#pragma once

#include <stdbool.h>

#include <glib.h>

typedef struct Sse Sse;

/* name is "" if the event has none. A NUL follows data, which is never empty. */
typedef void SseEvent(const char *name, const char *data, size_t size, void *user);

Sse *sse_new(SseEvent *event, void *user);
void sse_free(Sse *sse);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sse, sse_free)

void sse_feed(Sse *sse, const char *bytes, size_t size);

/* Gives a last event whose lines are whole, but which no blank line follows. */
void sse_end(Sse *sse);

/* Whether any line so far was a comment or a field of an event. */
bool sse_began(const Sse *sse);

/* The id of the last whole event that had one, with or without data; or NULL. */
const char *sse_last_id(const Sse *sse);

/* How long the server last asked a client to wait before it reconnects, or 0. */
gint64 sse_retry_ms(const Sse *sse);
