#include "agent/compact.h"

#include "base/text.h"

#define BYTES_PER_TOKEN 3

/* A context of more tokens than this only makes each step cost more. */
#define MAX_WINDOW 200000

bool
compact_is_due(const Thread *thread, gint64 window)
{
	const Session *session = &thread->session;
	gint64 room = MIN(window, MAX_WINDOW);
	gint64 tokens = session->tokens + (gint64)session->unsent / BYTES_PER_TOKEN;

	/* Where the prompt alone fills the window, compacting the few turns gains
	 * nothing. */
	bool gains =
	    (gint64)session->bytes > room / 2 || json_array_size(session->turns) > 8;
	return !session->compacting && session->tokens && gains && tokens > room * 3 / 4;
}

size_t
compact_budget(const Thread *thread, gint64 window, bool overflow)
{
	size_t budget = MIN(window / 2, 48000);
	if (overflow)
		budget = MIN(budget, MAX(thread->session.bytes / 2, 2000));
	return budget >> thread->run.failed_compactions;
}

/* The task goes before its context, since clipping a recap spares only head and tail. */
static void
append_input(GString *out, const json_t *turn, size_t budget)
{
	const char *whole = field_str(turn, "text");
	size_t context_size = field_int(turn, "context_size");
	g_autofree char *context = g_strndup(whole, context_size);
	g_autofree char *task = text_clip(whole + context_size, budget, NULL);
	g_autofree char *brief = text_clip(context, budget / 4, NULL);
	g_string_append_printf(out, "%s\n%s", task, brief);
}

static void
append_turn(GString *out, const json_t *turn, size_t budget)
{
	if (field_is(turn, "type", "input")) {
		append_input(out, turn, budget);
		return;
	}
	g_autofree char *clipped =
	    text_clip(field_str(turn, "text") ?: "", budget / 4, NULL);
	if (field_is(turn, "type", "result"))
		g_string_append_printf(
		    out, "[The call returned this data:] %s\n", clipped);
	else if (*clipped)
		g_string_append_printf(out, "[You wrote:] %s\n", clipped);

	const json_t *calls = json_object_get(turn, "calls");
	for (size_t i = 0; i < json_array_size(calls); i++) {
		g_autofree char *args =
		    json_to_text(json_object_get(json_array_get(calls, i), "args"));
		g_autofree char *brief = text_line(args, 300);
		g_string_append_printf(out, "[You called %s:] %s\n",
		    field_str(json_array_get(calls, i), "name"), brief);
	}
}

char *
compact_recap(const json_t *turns, size_t first, size_t budget)
{
	g_autoptr(GString) out = g_string_new(NULL);
	for (size_t i = first; i < json_array_size(turns); i++)
		append_turn(out, json_array_get(turns, i), budget);
	return text_clip(out->str, budget, NULL);
}

char *
compact_request(const char *past)
{
	return g_strconcat(past ? past : "", past ? "\n" : "",
	    "[nightdesk] Your context is nearly full, and is about to be cleared. Do not go on with the work yet. "
	    "Save to memory what must last, then reply with a short summary: what was asked, what is done, what is left.",
	    NULL);
}

char *
compact_handover(const Thread *thread)
{
	const Session *session = &thread->session;
	const char *summary = thread->wants_model ? NULL : thread_closing_text(thread);
	g_autofree char *clipped = text_clip(summary ? summary : "(none)",
	    8000 >> (thread->run.failed_compactions - 1), NULL);
	return g_strconcat(session->recap, "\n[nightdesk] Your summary of the context:\n",
	    clipped, NULL);
}

bool
compact_allows(const char *tool)
{
	return g_str_equal(tool, "memory") || g_str_equal(tool, "search");
}
