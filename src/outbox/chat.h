/*
 * chat.h - what a two-way channel provides, beyond sending.
 *
 * A chat only translates: it describes requests to its service as in sys/api_call.h, and
 * turns the answers into ChatInputs. The daemon makes the requests, retries them, decides
 * who is heard and stores the state; see daemon/sources/chat_poll.c.
 *
 * To add one, write a file with a Transport that has a ChatProtocol, and name it in the
 * tables of outbox/channel.c and approvals/approvers.c.
 */
#pragma once

#include "outbox/channel.h"

/* A decision that a person can make with a button or a reaction. */
typedef struct {
	Offer offer;
	const char *word; /* in a button's data, which outlives a release */
	const char *label;
	const char *reactions; /* with a space between them; the first is suggested */
} ChatChoice;

/* Ends with one that has no word. */
extern const ChatChoice chat_choices[];

/* The bot's side of a chat. Everything is borrowed. */
typedef struct {
	const json_t *settings;
	Secrets *secrets;
	const json_t *users; /* the ids of the owner, and then of the approvers */
	json_t *state;       /* the chat's own, such as its cursor; a row of the store */
	json_t *calls;       /* to make once, after what was heard is durable */
	Time now;
} ChatAccount;

/* One thing that a person did in their private chat with the bot. All is borrowed. */
typedef struct {
	const char *user;
	const char
	    *reply_to; /* the chat's id of the message that it answers or decides */

	/* A message. */
	const char *text;
	json_t *files;     /* [{name, type, size, seconds, voice, audio, ref}] */
	const char *group; /* the same for the files of one album */
	bool forwarded;    /* text and voice are not the user's own */

	/* Or a decision: on request, or else on the request that reply_to announced. */
	const ChatChoice *choice;
	const char *request;
	const json_t *press; /* the chat's own, for acknowledge() */

	/* Or something that the chat cannot read, and what to tell the user about it. */
	const char *remark;
} ChatInput;

typedef void ChatHear(const ChatInput *input, void *data);

typedef enum {
	CHAT_FAILED,
	CHAT_QUIET, /* nothing came */
	CHAT_MOVED, /* store the state, and ask again at once */
} ChatProgress;

/* The response to a call from poll(). */
typedef struct {
	const json_t *call;
	long status;
	const json_t *answer; /* or NULL */
	ChatHear *hear;
	void *data;
} ChatResponse;

struct ChatProtocol {
	const char *title;
	size_t download_limit;
	GTimeSpan typing_period; /* after which typing must be said again */

	/* The next call: a step of setting up, or a wait of so many seconds for news. */
	json_t *(*poll)(ChatAccount *account, int seconds, GError **err);

	/* Calls hear for each input, in order. Changes nothing if it fails. */
	ChatProgress (*read)(ChatAccount *account, const ChatResponse *response);

	/* How long an answer asks us to wait, or 0. */
	GTimeSpan (*retry_after)(const json_t *answer);

	/* Optional: adds calls that show how a decision went. Else a message says so. */
	void (*acknowledge)(ChatAccount *account, const ChatInput *input,
	    const char *words, bool accepted, bool still_open);

	/* Adds a call, if one is needed, that shows or ends the bot's typing. */
	void (*typing)(ChatAccount *account, const char *user, bool typing);

	/*
	 * The call that gets a file's bytes. If that has "lookup": true, it is made, and
	 * this is asked again with its answer as found.
	 */
	json_t *(*download)(
	    ChatAccount *account, const json_t *file, const json_t *found, GError **err);
};

/* A chat's url: setting, or the secret that it names, without a final slash. */
char *chat_base_url(const ChatAccount *account, const char *otherwise, GError **err);
const char *chat_token(const ChatAccount *account, GError **err);

/* The id of a chat's owner, as text. */
char *chat_owner(const json_t *settings);

/* A choice by its word, or by one of its reactions; or NULL. */
const ChatChoice *chat_choice_named(const char *word);
const ChatChoice *chat_choice_of_reaction(const char *reaction);

/* What a choice is called under this message, such as "Trust example.org". */
char *chat_choice_label(const ChatChoice *choice, const Envelope *envelope);
