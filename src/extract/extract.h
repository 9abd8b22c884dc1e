/*
 * extract.h - have nightdesk-extract turn a document or a mail into text.
 *
 * Parsers and converters run in the sandbox, and what they print is trusted no more
 * than what they read. Callbacks run once, never from within extract_start(), and
 * borrow their arguments. An error is EX_DATAERR if the bytes are to blame, and
 * EX_UNAVAILABLE if there is no sandbox.
 */
#pragma once

#include "base/file.h"
#include "base/json.h"

#define EXTRACT_LIMIT (64 * MIB)

/* Of one run, with all its converters. */
#define EXTRACT_TIMEOUT (60 * G_TIME_SPAN_SECOND)

/* Beside the programs: the scripts that call other people's libraries. */
#define CONVERTERS_DIR "share/skel/converters"

/* The variable in which nightdesk-extract is given the config's convert:, as JSON. */
#define CONVERTERS_VARIABLE "NIGHTDESK_CONVERT"

/* What the model is shown in place of a text, with the reason. */
#define UNREADABLE "[It cannot be read as text: %s.]"

typedef struct Extraction Extraction;

typedef enum {
	ORIGIN_PERSON,
	ORIGIN_PROGRAM,   /* a notification, or a mailing list */
	ORIGIN_RESPONDER, /* an automatic answer: "I am away" */
	ORIGIN_BOUNCE,
} MailOrigin;

typedef struct {
	const char *name;
	GBytes *bytes;
} Attachment;

typedef struct {
	const char
	    *text; /* the headers that people read, the body, the attachments' text */
	const char *id;           /* Message-ID without its brackets, or NULL */
	const json_t *references; /* the ids that it answers, oldest first */
	const char *sender;       /* of a bounce, the address that failed; may be NULL */
	MailOrigin origin;
	GArray *attachments;
} MailMessage;

typedef struct {
	const GError *error; /* why there is no text, or NULL */
	const char *text;
	bool replaced;           /* bad bytes were, so the original is worth keeping */
	const json_t *missing;   /* the names of converters that are not installed */
	const MailMessage *mail; /* if it was asked for, and there is no error */
	const json_t *entries; /* [{id, text}], if they were asked for and it is a feed */
} Extracted;

typedef void ExtractDone(const Extracted *result, void *data);

/* Copied. All but desk, bytes and done may be left out. */
typedef struct {
	const char *desk; /* the path to hide */
	const json_t *converters;
	GBytes *bytes;
	bool mail;
	const char *name;
	const char *type; /* the Content-Type */
	const char *url;  /* what links are relative to */
	const char *page; /* makes links short references under this name: see links.h */
	bool entries;     /* a feed comes as entries, not as text */
	ExtractDone *done;
	void *data;
} ExtractRequest;

Extraction *extract_start(const ExtractRequest *request);

/* done is not called. */
void extract_cancel(Extraction *extraction);

/*
 * A document's text on any thread, without a main loop: see spawn_wait(). A converter
 * that is not installed is added to missing, and the error is then EX_UNAVAILABLE.
 */
char *extract_text(const char *desk, const json_t *converters, const char *name,
    GBytes *bytes, const int *stop, json_t *missing, GError **err);
