/*
 * reader.h - a response's bytes, as a reply or as the reason that there is none.
 *
 * A reply is given only when the stream has reached its proper end and every
 * call in it is whole. The first failure stands.
 */
#pragma once

#include "model/api.h"
#include "model/fault.h"
#include "sys/sse.h"

#define BYTES_PER_TOKEN 4

struct ReplyReader {
	/* For the API's file to read and write. */
	json_t *items; /* the reply's blocks, items or calls, as they arrive */
	json_t *rest;  /* an object for whatever else it has */
	Usage usage;
	size_t made; /* bytes of output so far; a keep-alive adds none */
	bool whole;  /* the model has said all that it will */
	bool ended;  /* and so has the server */
	bool more;   /* the model asks to go on */

	const ModelApi *api;
	char *model;
	gint64 window;
	unsigned quirks;
	char *stop;  /* the last stop reason, or NULL */
	Fault fault; /* of the server's own error */
	GBytes *request;
	Sse *sse;
	GString *other; /* the start of a body that is no stream, so far */
	GArray *joins;
	GString *text;
	json_t *calls;
	json_t *reply;
	ModelStatus status;
	char *error;
	ModelWords *hear; /* or NULL */
	void *hearer;
};

ReplyReader *reader_new(const Model *model, GBytes *request);
void reader_free(ReplyReader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ReplyReader, reader_free)

void reader_feed(ReplyReader *reader, const char *bytes, size_t size);

/* broken is why the transfer failed, or NULL. The result borrows from reader. */
ModelResult reader_finish(ReplyReader *reader, long http_status, const char *broken);

/* The rest is for the APIs' files. */

void reader_fail(ReplyReader *reader, ModelStatus status, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* Fails with a server's own error. */
void reader_fault(ReplyReader *reader, const json_t *error);

/* Fails as refused. Either may be NULL. */
void reader_refuse(ReplyReader *reader, const char *category, const char *explanation);

/* Fails if a stop reason, in any API's words, means that the reply is unfit. */
void reader_stop(ReplyReader *reader, const char *reason);

/*
 * Adds a fragment, if it is a string, to a field of an object within items or rest.
 * The field is set before the API's finish. key must outlive the reader.
 */
void reader_join(
    ReplyReader *reader, json_t *object, const char *key, const json_t *fragment);

/* Passes on a fragment of the reply's text, if it is a string, to whoever listens. */
void reader_announce(const ReplyReader *reader, const json_t *fragment);

void reader_add_text(ReplyReader *reader, const char *text);

/*
 * Adds a call. Its id is call's id_key; "name" is in function, which may be the same
 * object. Both are mended in place if they could not be replayed. arguments are an
 * object, or its text. Returns the object, borrowed, or NULL after failing.
 */
json_t *reader_add_call(ReplyReader *reader, json_t *call, const char *id_key,
    json_t *function, json_t *arguments);

/* The same, for OpenAI's APIs: function's "arguments" are left as text that parses. */
void reader_add_written_call(
    ReplyReader *reader, json_t *call, const char *id_key, json_t *function);
