/*
 * transport.h - what each type of channel provides, and what they share.
 */
#pragma once

#include "markdown/styled.h"
#include "outbox/channel.h"
#include "outbox/split.h"
#include "sys/spawn.h"

#define SEND_TIMEOUT G_TIME_SPAN_MINUTE

/* As services count. */
#define MB ((size_t)1000 * 1000)

typedef struct {
	char *name;
	const char *type;
	GBytes *bytes;
} PartFile;

/* One part, ready to go: some text, or one file. */
typedef struct {
	const Envelope *envelope;
	const Message *message;
	const json_t *settings;
	const char *url;    /* from its secret, if the setting names one */
	const char *text;   /* with its marks, such as "(1/2)"; NULL for a file */
	StyledText *styled; /* the same text */
	unsigned offer;     /* only once the reader has seen all */
	GArray *files;      /* PartFile: the one, or those attached to the text */
	char *path;         /* of the one, in the desk */
} MessagePart;

struct Sending {
	Http *http;
	Transfer *transfer;
	Child *child;
	const MessagePart *part; /* only while a mail's transfer is set up */
	GBytes *upload;          /* a file, or what is left of a mail */
	struct curl_slist *recipients;
	char *path; /* of the URL: it may be a token, and servers quote it */
	char *file; /* the path of a part that is a file */

	/* Reads the service's answer. It may go on with a further sending_call(). */
	void (*amend)(Sending *sending, Receipt *receipt, const json_t *answer);
	json_t *next; /* a call that the transport keeps for that */

	guint postponed; /* a source, which gives the reason */
	char *reason;

	const Secrets *secrets;
	bool more;
	unsigned offer;
	Sent *done;
	void *data;
};

typedef bool TransportSend(Sending *sending, const MessagePart *part, GError **err);

typedef struct {
	const char *type;
	const char *schema;
	const char *schemes; /* of a url: that may be written out; else it is a secret */
	size_t limit;        /* of a part's text; 0 is none */
	Weigh *weigh;
	bool renders;      /* it is given the model's Markdown laid out, not as written */
	size_t file_limit; /* 0 if it carries none */
	bool attaches;     /* files go with the text, and share that limit */
	TransportSend *send, *send_file;
	const ChatProtocol *chat; /* if it is two-way */
} Transport;

extern const Transport command_transport, discord_transport, http_transport,
    matrix_transport, ntfy_transport, slack_transport, smtp_transport, telegram_transport;

/* The secret that a setting names. *value is NULL if there is no such setting. */
bool message_part_secret(
    const MessagePart *part, const char *key, const char **value, GError **err);

/* "nightdesk", and the topic if there is one. */
char *message_part_title(const MessagePart *part);

/* The "upload" of a call that sends the part's file, in this field of a form or else
 * bare. */
json_t *message_part_upload(const MessagePart *part, const char *field);

/* Makes a call of sys/api_call.h, which it takes, and finishes by the answer. Returns
 * true. */
bool sending_call(Sending *sending, json_t *call);

/* The same for a POST of these bytes, as JSON. headers ends in NULL. */
void sending_post(
    Sending *sending, const char *url, const char *const *headers, GBytes *body);

/* Finishes soon, without a request: the part is to be tried again later. */
bool sending_postpone(Sending *sending, const char *reason);

/* A minute, and time for the upload on a slow line. */
GTimeSpan sending_timeout(const Sending *sending);

void sending_finish(Sending *sending, Receipt receipt);
