/*
 * quote.h - what a thread may still do with the owner's message that it is answering.
 *
 * Whatever else the thread has read, that message is the owner's word. So each of its
 * sentences may be saved clean once, one line of a note may be replaced by one, and the
 * whole may be passed on once to a question that was shown with it, or to a clean thread.
 * A result records what it has used up, as "quoted", "swapped" and "passed".
 */
#pragma once

#include "base/json.h"

typedef struct Thread Thread;

typedef struct {
	json_t *texts;     /* the message; empty if none is being answered */
	json_t *quoted;    /* its sentences that have been saved, in normal form */
	json_t *questions; /* the ids of the open questions that were shown with it */
	bool swapped, passed;
} OwnerMessage;

void owner_message_init(OwnerMessage *message);
void owner_message_clear(OwnerMessage *message);
/* From here on, no message is being answered. */
void owner_message_end(OwnerMessage *message);
/* Adds the owner's words in an input or a result, and what a result has used up. */
void owner_message_apply(OwnerMessage *message, const json_t *record);

/* The sentences that have not been saved yet, as memory/quotation.h takes them. */
json_t *quote_unspent(const Thread *thread);
/* The sentences of text, for Outcome.quoted, if all are unspent; else NULL. */
json_t *quote_take(const Thread *thread, const char *text);
