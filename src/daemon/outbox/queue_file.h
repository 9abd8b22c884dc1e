/*
 * queue_file.h - a message's file in spool/outbox/queue/, which is the only copy of its
 * text.
 *
 * A person may add, edit or delete one at any time, and move a dead one back under
 * the same name. So a file leaves by being removed here and created there: unlike a
 * move, recovery does not repeat that. Changes are part of the caller's transaction.
 */
#pragma once

#include "base/message.h"
#include "daemon/desk/desk.h"

typedef struct {
	char *name;
	GBytes *bytes;
	Note *note;
	Message message; /* redacted; without an id unless the file is named for it */
} QueueFile;

/* error_is_missing() if it has been withdrawn. */
QueueFile *queue_file_read(Desk *desk, const char *name, GError **err);
QueueFile *queue_file_read_id(Desk *desk, const char *id, GError **err);
void queue_file_free(QueueFile *queued);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QueueFile, queue_file_free)

/* What its time in dead/ has left on it: "delivered" and "repeat". */
json_t *queue_file_marks(const QueueFile *queued);

/* Creates ID.md in a folder of the outbox. */
void queue_file_write(Desk *desk, const char *folder, const Message *message);

void queue_file_remove(Desk *desk, const QueueFile *queued);

/* Moves it to dead/ with these marks, and writes the reason beside it. */
void queue_file_put_dead(
    Desk *desk, const QueueFile *queued, json_t *marks, const char *reason);

/* For a file that could not be read: moves it to dead/, with a notice. */
void queue_file_reject(Desk *desk, const char *name, const GError *err);

/* Removes the reason that a file of this name had in dead/. */
void queue_file_reset(Desk *desk, const char *name);

/* Removes a reason that came to queue/ along with its message. False if name is none. */
bool queue_file_drop_reason(Desk *desk, const char *name);

/* Moves a thread's dead messages, or if it is NULL all of them, back to queue/. */
void queue_file_requeue(Desk *desk, const char *thread);

/* A message that was delivered and is still kept, and its thread; or NULL. */
QueueFile *queue_file_read_delivered(Desk *desk, const char *id);
char *queue_file_thread_of(Desk *desk, const char *id);
