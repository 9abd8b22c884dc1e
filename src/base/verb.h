/*
 * verb.h - the words, such as /stop, that the owner says to the desk and not to the
 * model.
 */
#pragma once

typedef enum {
	VERB_NONE,
	VERB_STOP,
	VERB_NEW,
	VERB_STATUS,
	VERB_COST,
	VERB_PENDING,
	VERB_HELP,
	VERB_COUNT,
} Verb;

/* Without its slash. */
const char *verb_name(Verb verb);
const char *verb_summary(Verb verb);

/*
 * The verb that text starts with, after / or !, in any letter case. Sets *rest to the
 * words after it, which may be "". text may be NULL. A path such as /new/file is no verb.
 */
Verb verb_parse(const char *text, const char **rest);
