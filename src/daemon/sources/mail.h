/*
 * mail.h - mail as events: from the Maildirs under sources:, and from the inbox.
 */
#pragma once

#include "base/event.h"
#include "daemon/desk/desk.h"

/* accepted is false, with no error, for a repeat and for mail that would loop. */
typedef void MailDone(bool accepted, const GError *error, void *data);

/*
 * Extracts a mail, and accepts a copy of base with it filled in. done runs in that
 * transaction: never from within this call, and not at all once the desk stops.
 */
void mail_accept(
    Desk *desk, const Event *base, GBytes *bytes, MailDone *done, void *data);
