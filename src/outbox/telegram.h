/*
 * telegram.h - addresses and fields of Telegram's Bot API.
 */
#pragma once

#include "base/clock.h"
#include "base/secrets.h"

/* A button's data is one of these, and the request's id. */
#define TELEGRAM_APPROVE "approve:"
#define TELEGRAM_REJECT "reject:"

/* A method's address, for a channel's settings. It holds the token: never show it. */
char *telegram_url(
    const json_t *settings, Secrets *secrets, const char *method, GError **err);

/* The offset that confirms these updates, and asks for the next. */
gint64 telegram_offset_after(const json_t *updates);

/* How long an answer asks us to wait, up to a day; or 0. */
GTimeSpan telegram_retry_after(const json_t *answer);
