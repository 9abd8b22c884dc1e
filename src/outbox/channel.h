/*
 * channel.h - the config's channels: section, and one try at sending through one.
 *
 * A channel remembers nothing. It is handed one part of one message, and says
 * what became of it.
 */
#pragma once

#include "base/config.h"
#include "base/message.h"
#include "base/secrets.h"
#include "sys/http.h"

/* The channel that every desk has. Its deliveries are the store's work. */
#define FILE_CHANNEL "file"

typedef enum {
	SEND_DELIVERED,
	SEND_LATER,   /* it did not arrive, but may if it is tried again */
	SEND_UNKNOWN, /* it may have arrived */
	SEND_REFUSED, /* trying again will not help */
} SendStatus;

/* What a person can do about the request that a message announces: a set of these. */
typedef enum {
	OFFER_NOTHING = 0,
	/* These numbers are on disk: never change or reuse one. */
	OFFER_ANSWER = 1 << 0,
	OFFER_APPROVE = 1 << 1,
	OFFER_REJECT = 1 << 2,
	OFFER_ALWAYS = 1 << 3,
	OFFER_TRUST = 1 << 4,
} Offer;

typedef struct {
	SendStatus status;
	const char *reason; /* unless it was delivered; it never holds the URL */
	GTimeSpan wait;     /* that the service asks for */
	char ref[256];      /* by which a chat knows the part, or "" */
	unsigned offer;     /* that the part made */
	const char *file;   /* its path, if the part is a file */
	bool more;          /* further parts follow */
} Receipt;

typedef struct Sending Sending;
typedef struct ChatProtocol ChatProtocol;

/* Called once, never from within channel_send(). The sending ends with it. */
typedef void Sent(const Receipt *receipt, void *data);

/* Borrowed for the length of channel_send(). */
typedef struct {
	const Config *config;
	const char *channel;
	const char *user;    /* in a chat: the id of the person */
	const json_t *state; /* and the chat's state, if it has any yet */
	const Message *message;
	guint part;  /* from 0 */
	bool repeat; /* this part may have arrived before */
	unsigned offer;
	const char *trust; /* what OFFER_TRUST would trust */
	Time now;
	const char *desk; /* absolute */
	int root;
	Secrets *secrets;
	Http *http;
	Sent *done;
	void *data;
} Envelope;

bool channels_check(Config *config, GError **err);

/* A channel's checked settings, with its "type"; or NULL. */
json_t *channel_settings(const Config *config, const char *name);

/* The name of the first channel of a type, or NULL. */
const char *channel_of_type(const Config *config, const char *type);

/* NULL unless the channel is two-way. */
const ChatProtocol *channel_chat(const Config *config, const char *name);

/*
 * Why a channel cannot carry a file of this size, as the end of a sentence; or NULL.
 * *used is what the message's earlier files have taken, from 0.
 */
char *channel_file_obstacle(
    const Config *config, const char *name, size_t size, size_t *used);

/* The names of the secrets that a channel needs, in an array that is the caller's. */
json_t *channel_secret_names(const Config *config, const char *name);

/* NULL if nothing was sent, and nothing will be until a person has mended err. */
Sending *channel_send(const Envelope *envelope, GError **err);

/* done is not called. */
void channel_cancel(Sending *sending);
