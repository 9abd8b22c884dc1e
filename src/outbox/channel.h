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

typedef struct {
	SendStatus status;
	const char *reason; /* unless it was delivered; it never holds the URL */
	GTimeSpan wait;     /* that the service asks for */
	gint64 number;      /* by which a chat knows the part, or 0 */
	bool more;          /* further parts follow */
} Receipt;

/* What a person can do about the request that a message announces. */
typedef enum {
	OFFER_NOTHING,
	OFFER_DECISION,
	OFFER_ANSWER,
} Offer;

typedef struct Sending Sending;

/* Called once, never from within channel_send(). The sending ends with it. */
typedef void Sent(const Receipt *receipt, void *data);

/* Borrowed for the length of channel_send(). */
typedef struct {
	const Config *config;
	const char *channel;
	const char *user; /* an approver's id there, or NULL for the owner */
	const Message *message;
	guint part;  /* from 0 */
	bool repeat; /* this part may have arrived before */
	Offer offer;
	Time now;
	const char *desk; /* absolute */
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

/* The names of the secrets that a channel needs, in an array that is the caller's. */
json_t *channel_secret_names(const Config *config, const char *name);

/* NULL if nothing was sent, and nothing will be until a person has mended err. */
Sending *channel_send(const Envelope *envelope, GError **err);

/* done is not called. */
void channel_cancel(Sending *sending);
