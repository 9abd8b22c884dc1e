/*
 * extract.h - have nightdesk-extract turn a page or a mail into text.
 *
 * The parsers run in the sandbox, and what they print is trusted no more than
 * what they read. Callbacks run once, never from within a function here, and
 * borrow their arguments. An error is EX_DATAERR if the bytes are to blame.
 */
#pragma once

#include "base/file.h"
#include "base/json.h"

#define EXTRACT_LIMIT (64 * MIB)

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
	const char *text;         /* the headers that people read, and the body */
	const char *id;           /* Message-ID without its brackets, or NULL */
	const json_t *references; /* the ids that it answers, oldest first */
	const char *sender;       /* of a bounce, the address that failed; may be NULL */
	MailOrigin origin;
	GArray *attachments;
} MailMessage;

typedef void PageCallback(const char *text, const GError *err, void *data);
typedef void MailCallback(const MailMessage *parsed, const GError *err, void *data);

/* desk is the path to hide, type the Content-Type, and url what links are relative to. */
Extraction *extract_page(const char *desk, GBytes *bytes, const char *type,
    const char *url, PageCallback *done, void *data);

Extraction *extract_mail(const char *desk, GBytes *bytes, MailCallback *done, void *data);

/* done is not called. */
void extract_cancel(Extraction *extraction);
