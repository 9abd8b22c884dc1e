/*
 * telegram_update.h - what one of Telegram's updates means to the desk.
 *
 * Only updates from the owner and the approvers count. Of all that they send, only what
 * the owner has typed counts as the owner's words; a forward is outside content.
 */
#pragma once

#include "daemon/desk/desk.h"

/*
 * Part of the caller's transaction. Appends to calls, as {method, body}, what to tell
 * Telegram once that is durable. False if the update is a stranger's.
 */
bool telegram_update_handle(
    Desk *desk, const char *channel, const json_t *update, json_t *calls);

/* The id of the user behind an update, or 0. */
gint64 telegram_update_sender(const json_t *update);
