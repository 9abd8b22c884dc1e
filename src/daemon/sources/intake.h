/*
 * intake.h - a person's message from a chat or the page becomes an event.
 *
 * One with files waits here, durably, while those are downloaded and speech is
 * transcribed; later messages to its thread wait behind it. Whatever cannot be had is
 * said to the sender and to the model, and the rest of the message goes on.
 *
 *	intake/UID   an IntakeMessage, under the names of its members
 */
#pragma once

#include "daemon/desk/desk.h"

/* Files from the page, until their message is an event. */
#define UPLOADS_DIR "spool/uploads"

/* Everything is borrowed. All but thread, source and sender may be left out. */
typedef struct {
	const char *thread;
	const char *source; /* of its event */
	const char
	    *sender;    /* the target at which the sender is told things: see lane.h */
	const char *id; /* by which a repeat is dropped */
	const char *text;
	bool outside;           /* text and voice are not the owner's own words */
	bool unasked;           /* no reply is expected */
	const char *question;   /* the request that it may answer */
	const char *replies_to; /* the id of the desk's message that it answers */
	const char *approver;   /* who sent it, unless the channel's owner did */
	const char *group;      /* messages in a row with the same one are joined */
	/*
	 * [{name, type, size, seconds, voice, audio}], each with the ref by which its
	 * chat has it, or its path in UPLOADS_DIR. Voice and audio are transcribed; only
	 * a voice note counts as the sender's words.
	 */
	json_t *files;
} IntakeMessage;

/* Part of the caller's transaction. */
void intake_submit(Desk *desk, const IntakeMessage *message);

/* Whether a message to this thread waits here. */
bool intake_has(const Desk *desk, const char *thread);

/* Forgets those messages, and returns whether there were any. */
bool intake_drop(Desk *desk, const char *thread);
