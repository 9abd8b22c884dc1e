/*
 * maildir_source.h - one Maildir under sources:, whose new mail becomes events.
 *
 *	mailbox/NAME       {maildir}, once the mail that was already there is on record
 *	mail-seen/DIGEST   a mail that was there then, or has been dealt with since
 *
 * A mail goes on record in the transaction that accepts it, and stays there: a
 * folder that looks empty may only be unmounted.
 */
#pragma once

#include "daemon/desk/desk.h"

typedef struct MaildirSource MaildirSource;

/* From a checked mapping, which must outlive it. */
MaildirSource *maildir_source_new(Desk *desk, const char *name, json_t *options);
void maildir_source_free(MaildirSource *source);

bool maildir_source_is_busy(const MaildirSource *source);

/* Deletes the rows of other sources: one that comes back skips its backlog again. */
void maildir_source_forget_others(Desk *desk, const json_t *sources);
