/*
 * digest.h - many messages as one. No word of them is left out, but a text that
 * comes several times is given once, with their number.
 */
#pragma once

#include "base/message.h"

typedef struct {
	json_t *entries; /* {text: {heading, count, did}}, in order */
	size_t count, size;
	bool tainted, private, personal;
	bool literal; /* some of it is not the model's Markdown */
} Digest;

void digest_add(Digest *digest, const Message *message, GTimeZone *zone);

/* Whether the rest should go in another. */
bool digest_is_full(const Digest *digest);

char *digest_text(const Digest *digest);

void digest_clear(Digest *digest);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Digest, digest_clear)
