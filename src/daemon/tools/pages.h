/*
 * pages.h - a fetched text in parts, and the references to its links.
 *
 * A text that is long, or has links, is kept in a file. The session knows the file and
 * the text's digest, so a file that a tool has changed is no longer believed.
 */
#pragma once

#include "daemon/tools/call.h"

/* The name for the links of a page that the call has downloaded. */
char *pages_new_name(const Call *call, GBytes *body);

/*
 * The part of text that the call asks for, under a remark on how to read on. Keeps the
 * text if need be, and adds to seen what the session must know of it.
 */
char *pages_show(const Call *call, const char *name, const char *text, json_t *seen);

/* The same from the kept text, if the call asks for a later part of one; else NULL. */
char *pages_show_kept(const Call *call);

/* Whether bytes are the kept text of a page that the call's session has fetched. */
bool pages_has_fetched(const Call *call, GBytes *bytes);

/* Whether text is spelt like a reference: "a1b2:12", in brackets or not. */
bool pages_is_reference(const char *text);

/*
 * value, with a URL in place of each reference to a page of the thread's session, so
 * that gate, tools and owner see only URLs. thread may be NULL.
 */
json_t *pages_expand(Desk *desk, const Thread *thread, json_t *value);
char *pages_expand_text(Desk *desk, const Thread *thread, const char *text);
