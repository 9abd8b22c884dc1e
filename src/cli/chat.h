/*
 * chat.h - what the files of `nightdesk chat` share.
 *
 *	chat.c            the options, the verbs, and a chat through a pipe
 *	chat_terminal.c   at a terminal: the loop, the owner's lines and signals
 *	chat_view.c       what the thread does, and the desk's messages
 *	chat_requests.c   requests, decided in place
 *
 * Like every command it only reads files and drops files.
 */
#pragma once

#include "base/verb.h"
#include "cli/cli.h"
#include "cli/follow.h"
#include "cli/screen.h"

typedef struct {
	Cli *cli;
	char *thread;
	Screen *screen;
	Follower *follower;
	bool leaving; /* once the answer has come */
	bool over;

	GPid daemon; /* one that we started, or 0 */
	int daemon_stderr;
	guint check;

	json_t *posted;    /* the ids of our messages that no run has taken yet */
	GHashTable *shown; /* the ids of the desk's messages that are on the screen */
	bool running;
	bool held; /* its work is in hand, but waits for the model, a limit or `resume` */
	double usd; /* this and tokens are the run's */
	gint64 tokens;
	GString *words, *output; /* live text */
	gint64 stream;           /* of words */

	json_t *offer;   /* the request at the prompt, as pending.h lists it; or NULL */
	json_t *passed;  /* the ids of those that were offered before */
	bool offers_all; /* since /pending, and not only this thread's */
	bool offer_due;  /* one waits for the line to be finished */
} Chat;

/* Reads the options and opens the desk. Returns the thread's name, or NULL. */
char *chat_open(Cli *cli, GError **err);

/* Returns the verb's answer. *order is set if the daemon has a part in it. */
char *chat_verb(
    const Cli *cli, const char *thread, Verb verb, json_t **order, GError **err);

/* Prints a line of our own, faintly. */
void chat_remark(Chat *chat, const char *format, ...) G_GNUC_PRINTF(2, 3);

bool chat_is_busy(const Chat *chat);

/* These three are FollowHooks, and the fourth is for spool/outbox/. */
void chat_show_record(const json_t *record, void *chat);
void chat_show_piece(const json_t *piece, void *chat);
void chat_refresh(void *chat);
WatchCallback chat_show_delivered;

/* Puts the next open request at the prompt, or takes a closed one away. */
void chat_review_requests(Chat *chat);

/* Whether the line was about a request, and so is no message. */
bool chat_decide(Chat *chat, const char *line);
