#include "daemon/memory/agenda.h"

#include "approvals/pending.h"
#include "base/text.h"
#include "base/when.h"
#include "daemon/memory/unanswered.h"
#include "state/held_row.h"
#include "state/job_row.h"
#include "state/thread_row.h"
#include "state/timer_row.h"

#define MOST_LISTED 5
#define MOST_OWN_WAITS 20
#define NAME_LENGTH 60
#define TEXT_LENGTH 100
/* The nightly reviews are passed over, so a few more timers are looked at. */
#define REVIEWS 2

#define SEARCH_EXTERNAL "search with just external: true"
#define SEARCH_PRIVATE "search with just private: true"

typedef struct {
	Desk *desk;
	const char *thread;
	Labels labels;
	GString *out;
} Agenda;

static Labels
labels_in(const json_t *item)
{
	return (
	    Labels){ field_bool(item, "tainted") || field_is(item, "trust", "external"),
		field_bool(item, "private") };
}

static char *
whose(const Agenda *agenda, const char *thread)
{
	g_autofree char *name = text_line(thread ?: "main", NAME_LENGTH);
	return g_strcmp0(thread, agenda->thread) == 0
	    ? g_strdup("this thread")
	    : g_strconcat("thread ", name, NULL);
}

static void
append_requests(const Agenda *agenda)
{
	Desk *desk = agenda->desk;
	g_autoptr(GPtrArray) ids =
	    pending_ids(desk->root, desk->table, desk_now(desk), MOST_LISTED + 1);
	Withheld withheld = { 0 };
	for (size_t i = 0; i < MIN(ids->len, MOST_LISTED); i++) {
		g_autoptr(Request) request = request_load(desk->table, ids->pdata[i]);
		if (request->kind == REQUEST_LIMIT) {
			g_string_append_printf(agenda->out,
			    "- request %s: to go past a limit\n", request->id);
		} else if (labels_admit(agenda->labels,
		               (Labels){ request->tainted, request->private },
		               &withheld)) {
			g_autofree char *summary = request_summary(request);
			g_autofree char *thread = whose(agenda, request->thread);
			g_string_append_printf(agenda->out, "- %s %s of %s: %s\n",
			    request->kind == REQUEST_QUESTION ? "question" : "request",
			    request->id, thread, summary);
		}
	}
	withheld_append(
	    agenda->out, withheld, "request", SEARCH_EXTERNAL, SEARCH_PRIVATE);
	if (ids->len > MOST_LISTED)
		g_string_append(agenda->out, "- and more requests\n");
}

static void
append_waits_of(const Agenda *agenda, const char *name, size_t most, Withheld *withheld)
{
	g_autoptr(ThreadRow) row = thread_row_load(agenda->desk->table, name);
	for (size_t i = 0; i < MIN(json_array_size(row->waits), most); i++) {
		Wait wait = waits_get(row->waits, i);
		if (wait.outage ||
		    !labels_admit(
		        agenda->labels, (Labels){ wait.tainted, wait.private }, withheld))
			continue;
		g_autofree char *thread = whose(agenda, name);
		g_autofree char *key = wait.key ? text_line(wait.key, TEXT_LENGTH) : NULL;
		g_autofree char *until = wait.until
		    ? when_format(wait.until, agenda->desk->config->zone)
		    : NULL;
		g_string_append_printf(agenda->out, "- %s waits%s%s%s%s\n", thread,
		    key ? " for the key " : "", key ?: "", until ? " until " : "",
		    until ?: "");
	}
}

static void
append_waits(const Agenda *agenda)
{
	Withheld withheld = { 0 };
	g_autoptr(json_t) threads =
	    thread_row_some_waiting(agenda->desk->table, MOST_LISTED + 1);
	if (json_array_size(threads))
		append_waits_of(agenda, agenda->thread, MOST_OWN_WAITS, &withheld);
	for (size_t i = 0; i < MIN(json_array_size(threads), MOST_LISTED); i++) {
		const char *name = json_string_value(json_array_get(threads, i));
		if (!g_str_equal(name, agenda->thread))
			append_waits_of(agenda, name, MOST_LISTED, &withheld);
	}
	withheld_append(agenda->out, withheld, "wait", SEARCH_EXTERNAL, SEARCH_PRIVATE);
	if (json_array_size(threads) > MOST_LISTED)
		g_string_append(agenda->out, "- and more waits\n");
}

static void
append_timers(const Agenda *agenda)
{
	Desk *desk = agenda->desk;
	g_autoptr(json_t) upcoming =
	    timer_row_upcoming(desk->table, MOST_LISTED + REVIEWS + 1);
	Withheld withheld = { 0 };
	size_t count = 0;
	for (size_t i = 0; i < json_array_size(upcoming); i++) {
		const json_t *timer = json_array_get(upcoming, i);
		g_autoptr(json_t) fields =
		    timer_row_fields(desk->table, field_str(timer, "name"));
		if (!fields || field_str(fields, "review") || ++count > MOST_LISTED ||
		    !labels_admit(agenda->labels, labels_in(fields), &withheld))
			continue;
		g_autofree char *name = text_line(field_str(timer, "name"), NAME_LENGTH);
		g_autofree char *next =
		    when_format(field_int(timer, "next"), desk->config->zone);
		g_autofree char *text =
		    text_line(field_str(fields, "text") ?: "", TEXT_LENGTH);
		g_string_append_printf(
		    agenda->out, "- timer %s, next %s: %s\n", name, next, text);
	}
	withheld_append(agenda->out, withheld, "timer", SEARCH_EXTERNAL, SEARCH_PRIVATE);
	if (count > MOST_LISTED)
		g_string_append(agenda->out, "- and later timers\n");
}

/* items are {topic, tainted, private}. */
static void
append_topics(
    const Agenda *agenda, const json_t *items, const char *heading, const char *noun)
{
	g_autoptr(json_t) names = json_array();
	Withheld withheld = { 0 };
	for (size_t i = 0; i < json_array_size(items); i++) {
		const json_t *item = json_array_get(items, i);
		g_autofree char *topic =
		    text_line(field_str(item, "topic") ?: "(no topic)", NAME_LENGTH);
		if (labels_admit(agenda->labels, labels_in(item), &withheld))
			json_array_append_new(names, json_string(topic));
	}
	g_autofree char *list = strings_join(names, ", ");
	if (*list)
		g_string_append_printf(agenda->out, "- %s: %s\n", heading, list);
	withheld_append(agenda->out, withheld, noun, SEARCH_EXTERNAL, SEARCH_PRIVATE);
}

/* A job's name is ours, so it is shown even where its thread and command are not. */
static void
append_jobs(const Agenda *agenda)
{
	g_autoptr(json_t) rows = job_rows(agenda->desk->table, NULL);
	for (size_t i = 0; i < MIN(json_array_size(rows), MOST_LISTED); i++) {
		JobRow job = job_row_from_json(json_array_get(rows, i));
		g_autofree char *thread = whose(agenda, job.thread);
		bool shown = labels_admit(agenda->labels,
		    (Labels){ job.tainted, job.private }, &(Withheld){ 0 });
		bool own = g_strcmp0(job.thread, agenda->thread) == 0;
		g_autofree char *command =
		    shown ? text_line(job.command, TEXT_LENGTH) : NULL;
		g_string_append_printf(agenda->out, "- %s of %s is running%s%s\n",
		    job.name, shown || own ? thread : "another thread",
		    command ? ": " : "", command ?: "");
	}
}

char *
agenda_text(Desk *desk, const char *thread, Labels labels)
{
	Agenda agenda = { desk, thread, labels, g_string_new(NULL) };
	append_requests(&agenda);
	append_waits(&agenda);
	append_jobs(&agenda);
	append_timers(&agenda);

	g_autoptr(GPtrArray) rows = held_rows(desk->table, 4 * (size_t)MOST_LISTED);
	g_autoptr(json_t) held = json_array(), topics = unanswered_topics(desk);
	for (guint i = 0; i < rows->len; i++)
		json_array_append(held, ((const Row *)rows->pdata[i])->value);
	append_topics(&agenda, held, "messages held for later, by topic", "held message");
	append_topics(&agenda, topics, "topics raised today", "raised topic");
	return g_string_free(agenda.out, FALSE);
}
