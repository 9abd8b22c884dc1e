/*
 * event.h - something that happened, on its way to a thread.
 */
#pragma once

#include "base/clock.h"
#include "base/debt.h"
#include "base/json.h"
#include "base/thread_settings.h"

typedef enum {
	PRIORITY_NORMAL,
	PRIORITY_LOW,
	PRIORITY_HIGH,
} Priority;

const char *priority_name(Priority priority);

/* Anything but "low" and "high" is normal. */
Priority priority_from_name(const char *name);

/* The fields that an event's file may set, as members of a schema's "properties". */
/* clang-format off */
#define EVENT_PROPERTIES JSON_TEXT( \
	"id": {"type": "string", "minLength": 1, "maxLength": 1000}, \
	"thread": {"type": "string", "minLength": 1, "maxLength": 1000}, \
	"key": {"type": "string", "minLength": 1, "maxLength": 1000}, \
	"kind": {"enum": ["message", "event"]}, \
	"batch": {"type": "string", "format": "x-duration"}, \
	"priority": {"enum": ["low", "normal", "high"]}, \
	"trust": {"enum": ["external", "owner"]})
/* clang-format on */

/* Everything is borrowed, and all but one of text and data may be left out. */
typedef struct {
	const char *uid;    /* ours: unique, and sorts by arrival */
	const char *id;     /* the sender's, by which a repeat is dropped */
	const char *thread; /* else the thread that waits for key, else a new one */
	const char *key;
	const char *source; /* a file's name, "timer:NAME", "github" */
	const char *text;   /* words to act on */
	const char *data;   /* outside content: never orders, and it taints the thread */
	const char *file;   /* its name in spool/inbox/cur/, if it came as a file */
	const char *replies_to; /* the id of the desk's message that it is a reply to */
	bool message;           /* a reply is expected */
	bool tainted;           /* text may not be the owner's */
	bool private;           /* it may hold private text, which stays out of git */
	bool personal; /* it may hold the owner's mail, or what an L0 tool has read */
	bool own;      /* text is the agent's or the daemon's, not the owner's */
	Debt debt;     /* what the owner is owed for it, if it is no message */
	bool awaited;  /* it ends a wait of its thread's */
	Priority priority;
	GTimeSpan batch;
	Time time;
	json_t *media; /* [{type, path}]: images and PDFs for the model */
	json_t *urls;  /* that its thread may fetch unasked */
	json_t *links; /* in data, which count like those from a tool with links */
	json_t *saw;   /* a sub-task's report: the lines of agent/observed.h */
	ThreadSettings settings;
	json_t *outcome; /* how a deferred call ended; see state/README.md */
} Event;

/* Sets what a checked mapping of EVENT_PROPERTIES has, and leaves the rest. */
void event_set_fields(Event *event, const json_t *fields);

/* Whether its text is the owner's own words. */
bool event_is_owners(const Event *event);

/* Whether the owner wrote it, and waits for an answer. */
bool event_is_owners_message(const Event *event);

bool event_taints(const Event *event);

json_t *event_to_json(const Event *event);

/* The event borrows from json. */
Event event_from_json(const json_t *json);
