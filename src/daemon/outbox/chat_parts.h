/*
 * chat_parts.h - remember what was sent to a chat, for when a person replies or reacts.
 *
 *	chat-part/USER/REF   {message, thread, request, offer}; REF is the chat's id
 *	chat-ring/N          the key of a part; a new part replaces the oldest
 *	chat-ring            how many parts there have been
 */
#pragma once

#include "daemon/desk/desk.h"

/* Takes part. */
void chat_part_put(Desk *desk, const char *user, const char *ref, json_t *part);

/* NULL if ref is NULL, or the part is not remembered. */
json_t *chat_part_get(const Desk *desk, const char *user, const char *ref);
