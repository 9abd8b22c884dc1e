#include "daemon/run/briefing.h"

#include <string.h>

#include "agent/prompt_text.h"
#include "base/text.h"
#include "base/when.h"
#include "daemon/memory/agenda.h"
#include "daemon/memory/context.h"
#include "daemon/memory/unanswered.h"
#include "daemon/run/prompts.h"
#include "daemon/tools/folders.h"
#include "memory/note_text.h"

/* The time is told again after this long: when a run starts, and while it runs. */
#define AWAY G_TIME_SPAN_MINUTE
#define BUSY (10 * G_TIME_SPAN_MINUTE)
/* Of the messages that are shown whole; the latest always is. */
#define MOST_SHOWN_BYTES (24 * KIB)

typedef struct {
	Desk *desk;
	const Thread *thread;
	const Session *session;
	json_t *input, *briefed;
	Labels labels;
	json_t *known; /* the ids of sent messages that the model has before it */
	GString *out;
} Briefing;

static void
append_section(Briefing *briefing, const char *heading, const char *lines)
{
	if (*lines)
		g_string_append_printf(briefing->out, "# %s\n%s\n", heading, lines);
}

static void
append_instructions(Briefing *briefing)
{
	const char *digest = prompts_instructions_digest(briefing->desk);
	if (g_strcmp0(briefing->session->instructions, digest) == 0)
		return;
	field_set_str(briefing->input, "instructions", digest);
	g_string_append_printf(briefing->out,
	    "# The owner's instructions have changed, and now read\n%s\n\n",
	    context_instructions(briefing->desk));
}

/* A line in the index says nothing of a note's body, so changes are told by their time.
 */
static void
append_memory(Briefing *briefing, bool prompt_has_labels)
{
	Desk *desk = briefing->desk;
	const Session *session = briefing->session;
	Time since = field_int(session->briefed, "memory"), now = desk_now(desk);
	bool fresh = !json_array_size(session->turns) && prompt_has_labels;
	const CachedPrompt *prompt = fresh ? NULL : prompts_find(desk, session->prompt);
	const NoteIndex *notes = context_notes(desk);
	if (MAX(notes->changed, 1) != since)
		json_object_set_new(
		    briefing->briefed, "memory", json_integer(MAX(notes->changed, 1)));
	if (!prompt)
		return;

	g_autofree char *index = briefing->labels.private
	    ? note_text_index(notes, briefing->labels, now)
	    : g_strdup(context_indexes(desk, briefing->labels.tainted));
	g_autofree char *told = g_strconcat(prompt->system, session->context->str, NULL);
	g_autofree char *changed = since
	    ? note_text_changes(
	          context_notes(desk), briefing->labels, since, session->seen, now)
	    : g_strdup("");
	g_autofree char *new = prompt_text_new_lines(index, told, changed);
	g_autofree char *gone =
	    note_text_departures(context_notes(desk), told, index, now);
	g_autofree char *lines = g_strconcat(changed, new, gone, NULL);
	append_section(briefing, "New or changed in memory", lines);
}

static void
append_agenda(Briefing *briefing)
{
	g_autofree char *lines =
	    agenda_text(briefing->desk, briefing->thread->name, briefing->labels);
	g_autofree char *digest =
	    *lines ? text_digest(lines, strlen(lines)) : g_strdup("");
	if (g_str_equal(field_str(briefing->session->briefed, "agenda") ?: "", digest))
		return;
	field_set_str(briefing->briefed, "agenda", digest);
	append_section(briefing, "Open now", *lines ? lines : "Nothing.\n");
}

static void
append_sent(Briefing *briefing)
{
	bool personal = false;
	g_autofree char *latest =
	    context_sent(briefing->desk, briefing->labels, briefing->known, &personal);
	field_set_flag(briefing->input, "shown_personal", personal);
	g_autofree char *lines =
	    prompt_text_new_lines(latest, briefing->session->context->str, "");
	append_section(briefing, "Last sent to the owner", lines);
}

static void
append_folder(Briefing *briefing)
{
	g_autofree char *lines = folders_describe(briefing->desk, briefing->thread);
	if (!strstr(briefing->session->context->str, lines))
		g_string_append(briefing->out, lines);
}

static void
append_models(Briefing *briefing)
{
	g_autofree char *list =
	    json_join_keys(config_get(briefing->desk->config, "models"), ", ");
	g_autofree char *line =
	    g_strdup_printf("[nightdesk] Other models, for schedule: %s\n\n", list);
	if (*list && !strstr(briefing->session->context->str, line))
		g_string_append(briefing->out, line);
}

static void
append_labels(Briefing *briefing)
{
	static const char *const words[2][2] = { { NULL, "private" },
		{ "tainted", "tainted and private" } };
	const char *labels = words[briefing->labels.tainted][briefing->labels.private];
	if (!labels || field_is(briefing->session->briefed, "labels", labels))
		return;
	field_set_str(briefing->briefed, "labels", labels);
	g_string_append_printf(
	    briefing->out, "[nightdesk] This thread is %s.\n\n", labels);
}

static void
append_message(GString *out, const json_t *entry, bool replied, GTimeZone *zone)
{
	const char *request = field_str(entry, "request");
	g_autofree char *when = when_format(field_int(entry, "at"), zone);
	g_autofree char *thread = text_line(field_str(entry, "thread") ?: "main", 60);
	g_string_append_printf(out, "[%s%s, %s, from thread %s%s]\n",
	    request ? "Open question " : "Sent", request ?: "", when, thread,
	    replied ? "; the owner replies to this" : "");
	if (field_bool(entry, "tainted"))
		prompt_text_append_data(out, field_str(entry, "text"));
	else
		g_string_append_printf(out, "%s\n", field_str(entry, "text"));
}

/* What the owner may be answering: the messages replied to, and then the unanswered. */
static json_t *
answerable(Briefing *briefing, const Event *events, size_t count, json_t *replied)
{
	json_t *entries = json_array();
	Time written = 0;
	for (size_t i = 0; i < count; i++) {
		if (!event_is_owners_message(&events[i]))
			continue;
		written = MAX(written, events[i].time);
		const char *id = events[i].replies_to;
		json_t *entry = id && !strings_have(replied, id)
		    ? unanswered_recall(briefing->desk, id)
		    : NULL;
		if (entry) {
			strings_add(replied, id);
			json_array_append_new(entries, entry);
		}
	}
	g_autoptr(json_t) unanswered =
	    written ? unanswered_take(briefing->desk, written) : NULL;
	for (size_t i = json_array_size(unanswered); i-- > 0;)
		if (!strings_have(
		        replied, field_str(json_array_get(unanswered, i), "id")))
			json_array_append(entries, json_array_get(unanswered, i));
	return entries;
}

/* These are shown whole though they taint, or "yes, do that" would mean nothing. */
static char *
show_answerable(Briefing *briefing, const Event *events, size_t count)
{
	g_autoptr(json_t) replied = json_array(), questions = json_array(),
	                  shown = json_array();
	g_autoptr(json_t) entries = answerable(briefing, events, count, replied);
	GString *out = g_string_new(NULL);
	Withheld withheld = { 0 };
	for (size_t i = 0; i < json_array_size(entries); i++) {
		const json_t *entry = json_array_get(entries, i);
		const char *id = field_str(entry, "id"),
		           *question = field_str(entry, "request");
		bool wanted = strings_have(replied, id);
		Labels labels = { field_bool(entry, "tainted"),
			field_bool(entry, "private") };
		if (!wanted && !question &&
		    (strings_have(briefing->known, id) ||
		        (out->len &&
		            out->len + strlen(field_str(entry, "text")) >
		                MOST_SHOWN_BYTES)))
			continue;
		strings_add(briefing->known, id);
		if (!labels_admit((Labels){ true, wanted || briefing->labels.private },
		        labels, &withheld))
			continue;
		g_autoptr(GString) one = g_string_new(NULL);
		append_message(one, entry, wanted, briefing->desk->config->zone);
		g_string_prepend(out, one->str);
		field_set_flag(briefing->input, "tainted", labels.tainted);
		field_set_flag(briefing->input, "private", labels.private);
		field_set_flag(
		    briefing->input, "shown_personal", field_bool(entry, "personal"));
		strings_add(shown, id);
		if (question)
			strings_add(questions, question);
	}
	withheld_append(
	    out, withheld, "message", "", "search with since and private: true");
	if (json_array_size(questions))
		g_string_append(out,
		    "If the owner's message answers an open question, pass it on: call `ask` with answer set to that id.\n");
	field_set_array(briefing->input, "questions", questions);
	field_set_array(briefing->briefed, "messages", shown);
	return g_string_free(out, FALSE);
}

static Labels
labels_with(const Session *session, const json_t *input)
{
	return (Labels){ session->tainted || field_bool(input, "tainted"),
		session->private || field_bool(input, "private") };
}

static char *
time_sentence(const Desk *desk)
{
	g_autofree char *now = when_format(desk_now(desk), desk->config->zone);
	return g_strdup_printf("[nightdesk] It is now %s.", now);
}

void
briefing_add(Run *run, json_t *input, const Event *events, size_t count)
{
	Desk *desk = run->desk;
	const Session *session = &run->thread->session;
	g_autoptr(GString) out = g_string_new(NULL);
	g_autoptr(json_t) known = json_copy(session->messages);
	json_t *briefed = json_pack("{sI}", "now", (json_int_t)desk_now(desk));
	json_object_set_new(input, "briefed", briefed);
	Labels before = labels_with(session, input);
	Briefing briefing = { desk, run->thread, session, input, briefed, before, known,
		out };

	g_autofree char *messages = show_answerable(&briefing, events, count);
	briefing.labels = labels_with(session, input);
	append_instructions(&briefing);
	append_memory(&briefing,
	    briefing.labels.tainted == before.tainted && !briefing.labels.private);
	append_folder(&briefing);
	append_models(&briefing);
	append_agenda(&briefing);
	append_sent(&briefing);
	append_section(&briefing, "What the owner may be answering", messages);
	append_labels(&briefing);
	/* An event is headed by the time at which it came. */
	g_autofree char *time = count && desk_now(desk) - events[count - 1].time >= AWAY
	    ? time_sentence(desk)
	    : NULL;
	if (time)
		g_string_append_printf(out, "%s\n\n", time);

	g_autofree char *redacted = secrets_redact(desk->secrets, out->str);
	field_set_str(input, "context", *redacted ? redacted : NULL);
}

void
briefing_on_resume(Run *run)
{
	const Session *session = &run->thread->session;
	Time told = field_int(session->briefed, "now");
	if (session->compacting ||
	    (run->started - told < AWAY && desk_now(run->desk) - told < BUSY))
		return;
	g_autofree char *text = time_sentence(run->desk);
	json_t *input = json_pack("{ss}", "text", text);
	briefing_add(run, input, NULL, 0);
	run_record(run, "input", input);
}
