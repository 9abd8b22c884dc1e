/*
 * message.h - something for the owner, and the note that carries it.
 */
#pragma once

#include "base/event.h"
#include "base/note.h"

/* In the Message-ID of the desk's own mail, after the message's id. */
#define LETTER_OWN_MARK ".nightdesk@"

/* Has a folder for each message with files, which holds copies of them. */
#define MESSAGE_FILES_DIR "spool/outbox/files"

typedef enum {
	MESSAGE_REPLY,   /* answers the owner */
	MESSAGE_UPDATE,  /* the agent speaks unasked */
	MESSAGE_REQUEST, /* a request waits for a person */
	MESSAGE_NOTICE,  /* the daemon's own words */
} MessageKind;

/* Everything is borrowed, and all but text may be left out. */
typedef struct {
	const char *id; /* its file is ID.md */
	const char *thread;
	const char *text;
	const char *topic;
	const char *request; /* the id of the request that it announces */
	MessageKind kind;
	Priority priority;
	bool tainted;
	bool private;  /* it may quote a private note, so its words stay out of git */
	bool personal; /* as in Event */
	bool timed;    /* the owner asked to get it now; not in its file */
	bool markdown; /* text is the model's, and may be rendered; else it stays literal
	                */
	bool
	    service; /* it answers a verb or the like, and is no part of a conversation */
	Time time;
	json_t *files;     /* paths in MESSAGE_FILES_DIR */
	json_t *did;       /* the tools that ran and the notes that changed */
	json_t *saw;       /* lines in the daemon's words: see agent/observed.h */
	json_t *to;        /* channels, in place of its route */
	const char *timer; /* the named timer whose work it is; not in its file */
} Message;

const char *message_kind_name(MessageKind kind);

char *message_render(const Message *message, GTimeZone *zone);

/* The message borrows from note. */
Message message_from_note(const Note *note);

/* A message's saw as the one line that goes under its text; NULL if there is none. */
char *message_saw_line(const json_t *saw);

/* What one of a message's files is called. */
const char *message_file_name(const char *path);
