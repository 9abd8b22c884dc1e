#include "base/verb.h"

#include <string.h>

#include "base/text.h"

#define BLANKS " \t\r\n"

static const char *const verbs[VERB_COUNT][2] = {
	[VERB_STOP] = { "stop", "End the run, and keep the conversation" },
	[VERB_NEW] = { "new", "Start a fresh conversation" },
	[VERB_STATUS] = { "status", "What runs, waits and comes next" },
	[VERB_COST] = { "cost", "What has been spent" },
	[VERB_PENDING] = { "pending", "The requests that wait for you" },
	[VERB_HELP] = { "help", "This list" },
};

const char *
verb_name(Verb verb)
{
	return verbs[verb][0];
}

const char *
verb_summary(Verb verb)
{
	return verbs[verb][1];
}

Verb
verb_parse(const char *text, const char **rest)
{
	text = text ? text + strspn(text, BLANKS) : "";
	if (*text != '/' && *text != '!')
		return VERB_NONE;
	/* Telegram may add the bot's name, as in /stop@desk_bot. */
	g_autofree char *word = g_strndup(text + 1, strcspn(text + 1, BLANKS "@!,"));
	*rest = text + strcspn(text, BLANKS);
	*rest += strspn(*rest, BLANKS);
	for (Verb verb = VERB_NONE + 1; verb < VERB_COUNT; verb++)
		if (g_ascii_strcasecmp(word, verb_name(verb)) == 0)
			return verb;
	/* A chat's client sends this when the person first opens the bot. */
	return text_is_among(word, "start") && !**rest ? VERB_HELP : VERB_NONE;
}
