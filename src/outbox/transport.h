/*
 * transport.h - what each type of channel provides, and what they share.
 */
#pragma once

#include "outbox/channel.h"
#include "outbox/split.h"
#include "sys/spawn.h"

#define SEND_TIMEOUT G_TIME_SPAN_MINUTE

/* One part, ready to go. */
typedef struct {
	const Envelope *envelope;
	const Message *message;
	const json_t *settings;
	const char *url;  /* from its secret, if the setting names one */
	const char *text; /* marked if it is one of several, or may be a repeat */
	Offer offer;      /* only once the reader has seen all */
} MessagePart;

struct Sending {
	Transfer *transfer;
	Child *child;
	const MessagePart *part; /* only while a mail's transfer is set up */
	GBytes *upload;          /* what is left of a mail */
	struct curl_slist *recipients;
	char *path; /* of the URL: it may be a token, and servers quote it */
	void (*amend)(Receipt *receipt, const json_t *answer);
	const Secrets *secrets;
	bool more;
	Sent *done;
	void *data;
};

typedef struct {
	const char *type;
	const char *schema;
	const char *schemes; /* of a url: that may be written out; else it is a secret */
	size_t limit;        /* of a part; 0 is none */
	Weigh *weigh;
	bool (*send)(Sending *sending, const MessagePart *part, GError **err);
} Transport;

extern const Transport command_transport, discord_transport, http_transport,
    ntfy_transport, slack_transport, smtp_transport, telegram_transport;

/* The secret that a setting names. *value is NULL if there is no such setting. */
bool message_part_secret(
    const MessagePart *part, const char *key, const char **value, GError **err);

/* "nightdesk", and the topic if there is one. */
char *message_part_title(const MessagePart *part);

/* Posts JSON, and finishes by the answer. headers ends in NULL, or is NULL. */
void sending_post(Sending *sending, const MessagePart *part, const char *url,
    const char *const *headers, const char *body);

void sending_finish(Sending *sending, Receipt receipt);
