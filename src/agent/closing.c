#include "agent/closing.h"

#include <string.h>

#include "base/text.h"

/* Text this long that a send has within it is a repeat. "No" or "42" may be by chance. */
#define DISTINCTIVE 24

/* A run's timed messages, beyond one for each event. More would be a way round the cap.
 */
#define SPARE_MESSAGES 2

void
closing_note_result(Progress *run, const json_t *call, bool ok)
{
	const char *tool = field_str(call, "name");
	const json_t *args = json_object_get(call, "args");
	if (ok && g_str_equal(tool, "send")) {
		json_array_append(run->sends, json_object_get(args, "text"));
		run->spoke = true;
		run->unreported = false;
	} else if (ok && g_str_equal(tool, "silent")) {
		run->silenced = run->ending = true;
	} else if (ok && g_str_equal(tool, "wait")) {
		run->ending |= !field_bool(args, "cancel");
	} else {
		run->unreported |= !ok || !text_is_among(tool, "memory schedule");
	}

	/* The model chose to end before it knew of the failure, so it is asked again. */
	run->step_failed |= !ok;
	if (run->step_failed)
		run->silenced = run->ending = false;
}

/* Without letter case, spaces, emphasis and the final full stop. */
static char *
normalise(const char *text)
{
	char *folded = g_utf8_casefold(text, -1), *end = folded;
	for (const char *at = folded; *at; at++)
		if (!strchr(" \t\n*_`", *at))
			*end++ = *at;
	while (end > folded && strchr(".!", end[-1]))
		end--;
	*end = '\0';
	return folded;
}

/* text, unless it repeats a send of this run. It may be NULL. */
static const char *
if_new(const Progress *run, const char *text)
{
	g_autofree char *mine =
	    text && json_array_size(run->sends) ? normalise(text) : NULL;
	for (size_t i = 0; mine && i < json_array_size(run->sends); i++) {
		g_autofree char *sent =
		    normalise(json_string_value(json_array_get(run->sends, i)) ?: "");
		if (g_str_equal(sent, mine) ||
		    (strlen(mine) >= DISTINCTIVE && strstr(sent, mine)))
			return NULL;
	}
	return text;
}

static bool
has_reported(const Progress *run)
{
	return run->spoke && !run->unreported;
}

const char *
closing_nudge(const Thread *thread)
{
	const Progress *run = &thread->run;
	const char *text = thread_closing_text(thread);
	if (!run->steps || run->nudged || run->silenced || has_reported(run))
		return NULL;
	if (run->answering)
		return text
		    ? NULL
		    : "[nightdesk] You gave no answer. Reply to the message now, in words.";
	/* A sub-task's text is for its parent, unless a reminder has woken it. */
	if ((thread->settings->parent && !run->debt) || thread->settings->review)
		return NULL;
	return if_new(run, text) || (run->debt == DEBT_REMINDER && !run->spoke)
	    ? "[nightdesk] Nobody has read that. Call `send` with what the owner should be told, or else `silent`."
	    : NULL;
}

const char *
closing_text_owed(const Thread *thread)
{
	const Progress *run = &thread->run;
	const char *text = thread_closing_text(thread);
	if (run->silenced || json_array_size(thread->unanswered))
		return NULL;
	if (run->answering)
		return if_new(run, text);
	if (!run->debt || !run->nudged || run->ending || has_reported(run))
		return NULL;
	/* A second text is often only "Done", so the longer of the two is the message. */
	const char *first = run->bare_text;
	return if_new(
	    run, first && (!text || strlen(first) > strlen(text)) ? first : text);
}

bool
closing_is_timed(const Thread *thread)
{
	const Progress *run = &thread->run;
	if (json_array_size(run->sends) >= json_array_size(run->events) + SPARE_MESSAGES)
		return false;
	/* A frequent timer that looks something up is a monitor, whose topics must hold.
	 */
	g_autoptr(json_t) did = run->debt == DEBT_ROUND ? thread_did(thread) : NULL;
	return run->debt == DEBT_REMINDER || (did && !json_array_size(did));
}
