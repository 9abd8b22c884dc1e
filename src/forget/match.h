/*
 * match.h - recognise a text wherever it is quoted, and redact it.
 *
 * A quotation is seldom whole or exact: it is clipped, wrapped, escaped, numbered
 * or in another case. So a text is known by its words alone: any few in a row, a
 * short line, or something like a code, a number or an address. A paraphrase is
 * not recognised.
 */
#pragma once

#include "base/json.h"
#include "base/text.h"

typedef struct Matcher Matcher;

Matcher *matcher_new(void);
void matcher_free(Matcher *matcher);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Matcher, matcher_free)

void matcher_learn(Matcher *matcher, const char *text);

/* A note's body, and what its front matter says in words. */
void matcher_learn_note(Matcher *matcher, GBytes *note);

/*
 * Whether text has any word that says what the learnt text is about. If not, it can
 * share no more than a number or an address, perhaps by chance.
 */
bool matcher_is_related(const Matcher *matcher, const char *text);

/* It grows whenever something new is learnt. */
size_t matcher_size(const Matcher *matcher);

/* What has been learnt, as hashes. A guess can be tested against them. */
json_t *matcher_save(const Matcher *matcher);
void matcher_load(Matcher *matcher, const json_t *saved);

/*
 * A copy with REDACTED for each quotation, or NULL if there is none. Lines stay lines,
 * and a note keeps its ids and stamps. A NUL must follow the bytes.
 */
GBytes *matcher_redact(const Matcher *matcher, GBytes *bytes);

/* The same, in place, for the words in a record but not its ids. False if none. */
bool matcher_redact_json(const Matcher *matcher, json_t *value);
