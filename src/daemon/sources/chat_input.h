/*
 * chat_input.h - what a person's input in a chat means to the desk, whichever chat it is.
 *
 * Only the owner and the approvers are heard. Of all that they send, only what the owner
 * has typed or spoken counts as the owner's words, or as a verb.
 */
#pragma once

#include "daemon/desk/desk.h"
#include "outbox/chat.h"

/* One configured chat, as far as its inputs need it. */
typedef struct {
	Desk *desk;
	char *channel;
	const ChatProtocol *chat;
	ChatAccount account;
	char *user, *thread; /* who last gave a thread work here, and which; or NULL */
	char *stranger;      /* the last one, who has been logged */
} ChatSession;

/* Part of the caller's transaction. */
void chat_input_handle(ChatSession *session, const ChatInput *input);

/* Whether the thread is at work, or is about to be. */
bool chat_thread_is_busy(const Desk *desk, const char *thread);
