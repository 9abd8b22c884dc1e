/*
 * sent_log.h - write down what the owner was told, in batches.
 *
 * A message costs one row. A moment later the rows go into their files, in the
 * transaction that deletes them, and become a commit of their own.
 */
#pragma once

#include "base/labels.h"
#include "base/message.h"
#include "daemon/desk/desk.h"

typedef struct SentLog SentLog;

SentLog *sent_log_new(Desk *desk);
void sent_log_free(SentLog *log);

/* Sees to the entries that wait: at the start, and once history is no longer frozen. */
void sent_log_resume(SentLog *log);

void sent_log_add(SentLog *log, const Message *message);

/* Writes what waits, now. Returns whether anything did. */
bool sent_log_flush(SentLog *log);

/* Its files have changed, perhaps by a person's hand. */
void sent_log_reread(SentLog *log);

char *sent_log_latest(SentLog *log, Labels labels, const json_t *known, bool *personal);
