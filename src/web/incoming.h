/*
 * incoming.h - an HTTP request that has arrived whole, and the answer to it.
 *
 * Plain values: whoever reads the one and makes the other needs no socket.
 */
#pragma once

#include "base/json.h"

/* A field of a multipart form. */
typedef struct {
	char *name, *type;
	char *filename; /* NULL unless it is a file */
	GString *bytes;
} FormPart;

/* Everything is borrowed, and all strings are UTF-8. */
typedef struct {
	const char *method;
	const char *path;
	json_t *query;   /* {name: value} */
	json_t *headers; /* the same, with names in lower case */
	json_t *cookies;
	GBytes *body;
	bool local;       /* the peer has a loopback address */
	GPtrArray *parts; /* FormPart, if the body is a multipart form; else NULL */
} Incoming;

/*
 * A header, by its name in any letter case; NULL if it is missing or empty. Svix's
 * svix-NAME stands for the webhook-NAME of Standard Webhooks.
 */
const char *incoming_header(const Incoming *incoming, const char *name);

/* What follows "Authorization: Bearer", or NULL. */
const char *incoming_bearer(const Incoming *incoming);

/* A body that is a form, as {name: value} without its files; else NULL. */
json_t *incoming_form(const Incoming *incoming);

/* Whether given, which may be NULL, is secret. Its time tells nothing of either. */
bool matches_secret(const char *given, const char *secret);

/* It owns its members. */
typedef struct {
	unsigned status;
	char *body;
	json_t *headers;
	int file; /* if body is NULL: a descriptor, whose first size bytes are the body */
	size_t size;
} Answer;

/* Takes body. */
Answer answer_new(unsigned status, const char *type, char *body);

/* Takes fd. */
Answer answer_file(const char *type, int fd, size_t size);

/* A line of plain text. */
Answer answer_text(unsigned status, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* The same answer, with one more header. */
Answer answer_with(Answer answer, const char *header, const char *value);

void answer_clear(Answer *answer);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Answer, answer_clear)
