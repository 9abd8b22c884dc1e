/*
 * spill.h - files for what is too large, or not text enough, for a transcript.
 *
 *	permanent/PATH   true: the owner sent this kept file, so it never expires
 *
 * The model is given absolute paths, which mean the same to the shell and to tools. A
 * private file is kept where only private calls see it. All that is written is part of
 * the caller's transaction.
 */
#pragma once

#include "base/event.h"
#include "daemon/desk/desk.h"

/* Whether spill_text() would keep a file for this text, which may be NULL. */
bool spill_is_needed(const char *text);

/* Whether files can be kept now. */
bool spill_check(Desk *desk, bool private, GError **err);

/* Whether this attachment can. */
bool spill_check_file(Desk *desk, const char *name, GBytes *bytes, GError **err);

/* Keeps a text, and returns its absolute path; NULL if it cannot be kept. */
char *spill_whole(Desk *desk, const char *text, bool private);

/* text itself or, if it is large, its head, its tail and the path of the whole. */
char *spill_text(Desk *desk, const char *text, bool private);

/*
 * Keeps an attachment in work/ and returns a line about it for the model. An
 * image or a PDF is also added to media, an array of {type, path}.
 */
char *spill_file(
    Desk *desk, const char *name, GBytes *bytes, json_t *media, bool private);

/* The same for a file whose text_digest() was taken off the main loop. */
char *spill_digested_file(Desk *desk, const char *name, GBytes *bytes, const char *digest,
    json_t *media, bool private);

/*
 * If the owner sent the event, makes its attachments permanent, and the file that holds
 * its text. kept_text is that text as spill_text() gave it.
 */
void spill_make_permanent(Desk *desk, const Event *event, const char *kept_text);

/* Adds the permanent files' paths to a set, and forgets those that are gone. */
void spill_list_permanent(Desk *desk, GHashTable *paths);
