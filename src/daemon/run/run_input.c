/*
 * run_input.c - the events that wait for a thread become its next input.
 */
#include <string.h>

#include "agent/carry_over.h"
#include "agent/prompt_text.h"
#include "base/file.h"
#include "base/workdir.h"
#include "daemon/events/dead_letter.h"
#include "daemon/events/events.h"
#include "daemon/run/briefing.h"
#include "daemon/run/budget.h"
#include "daemon/run/prompts.h"
#include "daemon/run/run.h"
#include "daemon/tools/folders.h"
#include "state/job_row.h"

/* One run takes so many events, or so many bytes of different ones; the rest get the
 * next. */
#define MOST_EVENTS 2000
#define MOST_BYTES (48 * KIB)

/* A thread that has been finished, or only waited, for this long starts afresh. */
#define STALE (6 * G_TIME_SPAN_HOUR)

typedef struct {
	GArray *events;
	ThreadSettings *settings;
	bool tainted;
	bool awaited; /* one of them ends a wait */
	bool steers;  /* they join a run under way */
} EventBatch;

static bool
is_open(const Thread *thread)
{
	return json_array_size(thread->run.events) > 0;
}

/*
 * A thread keeps its timer's settings for that timer's work, not for what the owner asks.
 */
static const ThreadSettings *
settings_for(const Run *run, const Event *event)
{
	const Thread *thread = run->thread;
	if (!thread_settings_are_empty(&event->settings))
		return &event->settings;
	bool goes_on = is_open(thread) || event->outcome ||
	    (!state_is_final(run->woke_from) && !event_is_owners(event));
	bool dedicated =
	    !g_str_equal(thread->name, "main") && !event_is_owners_message(event);
	return goes_on || dedicated ? thread->settings : NULL;
}

static size_t
novel_size(GHashTable *bodies, const char *body)
{
	return body && g_hash_table_add(bodies, (char *)body) ? strlen(body) + 60 : 0;
}

/* Events under other settings are left for a run of their own. */
static EventBatch
gather(const Run *run, const GPtrArray *rows)
{
	const Thread *thread = run->thread;
	EventBatch batch = { .events = g_array_new(FALSE, FALSE, sizeof(Event)) };
	g_autoptr(GHashTable) bodies = g_hash_table_new(g_str_hash, g_str_equal);
	size_t bytes = 0;
	for (guint i = 0; i < rows->len && bytes < MOST_BYTES; i++) {
		Event event = event_from_json(((const Row *)rows->pdata[i])->value);
		if (strings_have(thread->run.events, event.uid))
			continue;
		if (!batch.settings)
			batch.settings = thread_settings_copy(is_open(thread)
			        ? thread->settings
			        : settings_for(run, &event));
		if (!thread_settings_equal(settings_for(run, &event), batch.settings))
			break;
		g_array_append_val(batch.events, event);
		batch.awaited |= event.awaited;
		/* A quiet outcome is never shown, so it would taint the prompt alone. */
		batch.tainted |=
		    event_taints(&event) && !field_bool(event.outcome, "quiet");
		bytes += novel_size(bodies, event.text) + novel_size(bodies, event.data);
	}
	return batch;
}

/* The members by which a record takes events into the run. */
static json_t *
taken_events(
    const Run *run, const Event *events, size_t count, const ThreadSettings *settings)
{
	json_t *list = json_array();
	for (size_t i = 0; i < count; i++)
		json_array_append_new(list,
		    debt_add_to_json(json_pack("{ss ss* ss* sb}", "uid", events[i].uid,
		                         "id", events[i].id, "source", events[i].source,
		                         "message", events[i].message),
		        events[i].debt));
	json_t *fields = json_pack("{so}", "events", list);
	if (!thread_settings_equal(settings, run->thread->settings))
		json_object_set_new(fields, "settings",
		    thread_settings_to_json(settings) ?: json_object());
	return fields;
}

static json_t *
prompt_fields(Run *run, bool tainted, const ThreadSettings *settings)
{
	const CachedPrompt *cached = prompts_current(run->desk, tainted, settings);
	prompts_save(run->desk, cached->digest);
	return json_pack("{ss ss ss}", "prompt", cached->digest, "tools",
	    cached->tools_digest, "instructions", prompts_instructions_digest(run->desk));
}

void
run_open_session(Run *run, bool tainted, const ThreadSettings *settings, bool compacted)
{
	json_t *fields = prompt_fields(run, tainted, settings);
	json_t *past = compacted ? NULL : thread_past(run->thread);
	if (compacted)
		json_object_update_new(fields,
		    json_pack("{sb so}", "compacted", true, "carried",
		        carry_over_take(run->thread)));
	else if (past)
		json_object_set_new(fields, "past", past);
	g_autofree char *folder = workdir_name(run->thread->name, settings);
	if (!compacted && workdir_is_timers(folder))
		field_set_str(fields, "folder", folder);
	else if (!compacted)
		folders_start_afresh(run->desk, folder);
	run_record(run, "session", fields);
}

void
run_renew_prompt(Run *run, bool tainted, const ThreadSettings *settings)
{
	run_record(run, "prompt", prompt_fields(run, tainted, settings));
}

/* A fresh session would move the files of a job from under it. */
static bool
has_jobs(const Run *run)
{
	g_autoptr(json_t) jobs = job_rows(run->desk->table, run->thread->name);
	return json_array_size(jobs) > 0;
}

static void
choose_session(Run *run, const EventBatch *batch)
{
	const Thread *thread = run->thread;
	const Session *session = &thread->session;
	bool resting = !batch->awaited &&
	    (state_is_final(run->woke_from) || run->woke_from == STATE_WAITING_EVENT);
	bool stale =
	    resting && desk_now(run->desk) - thread->active > STALE && !has_jobs(run);
	if (!session->prompt ||
	    (!is_open(thread) && (stale || session->broken || session->dismissed))) {
		/* Reset the thread's budget, or main would reach it however little is
		 * asked. */
		if (thread->spent.tokens &&
		    event_is_owners_message((const Event *)batch->events->data))
			run_record(run, "grant", json_pack("{ss}", "limit", "thread"));
		run_open_session(run, batch->tainted, batch->settings, false);
		return;
	}
	bool tainted = session->tainted || batch->tainted;
	if (!is_open(thread) && !json_array_size(thread->unanswered) &&
	    g_strcmp0(session->tools,
	        prompts_current(run->desk, tainted, batch->settings)->tools_digest) != 0)
		run_renew_prompt(run, tainted, batch->settings);
}

/* Takes text. */
static char *
add_attempts(char *text, const json_t *attempts)
{
	if (!json_array_size(attempts))
		return text;
	g_autofree char *events = text, *done = strings_join(attempts, "");
	return g_strconcat(events,
	    "\n\n[nightdesk] An earlier run for this failed after the steps below. Do not do again what it did.\n",
	    done, NULL);
}

/* Takes text. Adds the runs that began the thread's waits, and their labels to input. */
static char *
add_waited(char *text, const json_t *waited, json_t *input)
{
	g_autofree char *events = text;
	field_set_flag(input, "recalled", true);
	field_set_flag(input, "private", field_bool(waited, "private"));
	field_set_flag(input, "personal", field_bool(waited, "personal"));
	return g_strconcat(events,
	    "\n\n[nightdesk] You began to wait in an earlier session, which went like this:\n",
	    field_str(waited, "text"), NULL);
}

/* Takes fields. */
static void
record_input(Run *run, const GArray *events, json_t *fields)
{
	g_autoptr(json_t) words = json_array(), media = json_array(),
	                  attempts = json_array(), urls = json_array(),
	                  links = json_array(), saw = json_array();
	bool tainted = false, awaited = false;
	for (guint i = 0; i < events->len; i++) {
		const Event *event = &g_array_index(events, Event, i);
		if (event_is_owners(event) && *event->text)
			strings_add(words, event->text);
		if (field_str(event->outcome, "reply"))
			strings_add(words, field_str(event->outcome, "reply"));
		json_array_extend(media, event->media);
		strings_add_all(urls, event->urls);
		json_array_extend(links, event->links);
		json_array_extend(saw, event->saw);
		awaited |= event->awaited;
		const json_t *attempt =
		    json_object_get(run->thread->attempts, event->uid);
		if (attempt)
			strings_add(attempts, field_str(attempt, "text"));
		tainted |= event_taints(event) || field_bool(attempt, "tainted");
		field_set_flag(
		    fields, "private", event->private || field_bool(attempt, "private"));
		field_set_flag(fields, "personal",
		    event->personal || field_bool(attempt, "personal"));
	}
	g_autofree char *text =
	    add_attempts(prompt_text_events((const Event *)events->data, events->len,
	                     run->desk->config->zone),
	        attempts);
	if (field_bool(fields, "steers")) {
		g_autofree char *messages = text;
		text = g_strconcat(messages,
		    "\n\n[nightdesk] This came while you worked. Heed it first; go on with the work above only as far as it still applies.",
		    NULL);
	}
	if (awaited && run->thread->forgot_waits) {
		text = add_waited(text, run->thread->waited, fields);
		tainted |= field_bool(run->thread->waited, "tainted");
	}
	json_object_update_new(fields,
	    json_pack("{ss sO* sO* so*}", "text", text, "owner",
	        json_array_size(words) ? words : NULL, "media",
	        json_array_size(media) ? media : NULL, "tainted",
	        tainted ? json_true() : NULL));
	field_set_array(fields, "urls", urls);
	field_set_array(fields, "links", links);
	field_set_array(fields, "saw", saw);
	briefing_add(run, fields, (const Event *)events->data, events->len);
	run_close_calls(run);
	run_record(run, "input", fields);
}

/*
 * Records how a request ended. False if the model has gone on since, and needs an input.
 */
static bool
record_outcome(Run *run, const Event *event, const ThreadSettings *settings)
{
	json_t *fields = taken_events(run, event, 1, settings);
	json_object_update_missing(fields, event->outcome);
	run_record(run, "decision", fields);

	const json_t *call =
	    thread_unanswered(run->thread, field_str(event->outcome, "call"));
	if (!call)
		return field_bool(event->outcome, "quiet");
	g_autoptr(GString) text = g_string_new(event->text);
	if (event->data)
		g_string_append_printf(text, "%s%s", text->len ? "\n" : "", event->data);
	const char *reply = field_str(event->outcome, "reply");
	run_record(run, "result",
	    json_pack("{ss ss ss sb sb sb sb sb sO* so*}", "id", field_str(call, "id"),
	        "tool", field_str(call, "name"), "text",
	        text->len ? text->str : "(no output)", "error",
	        field_bool(event->outcome, "error"), "tainted", event_taints(event),
	        "private", event->private, "personal", event->personal, "decided", true,
	        "media", json_array_size(event->media) ? event->media : NULL, "owner",
	        reply ? json_pack("[s]", reply) : NULL));
	return true;
}

/*
 * An event that comes back from dead/ takes its run up where it failed. The model has
 * that run's other events before it too, so they come along, or they would be done twice.
 */
static bool
resume_parked(Run *run, const EventBatch *batch)
{
	const Thread *thread = run->thread;
	if (!batch->events->len ||
	    !strings_have(thread->parked, g_array_index(batch->events, Event, 0).uid))
		return false;
	if (json_array_size(thread->parked) > 1)
		dead_resume(run->desk, thread->name, thread->parked);
	g_autoptr(json_t) rows = json_array();
	g_autoptr(GArray) events = g_array_new(FALSE, FALSE, sizeof(Event));
	for (size_t i = 0; i < json_array_size(thread->parked); i++) {
		json_t *row = events_get(run->desk, thread->name,
		    json_string_value(json_array_get(thread->parked, i)));
		if (!row)
			continue;
		json_array_append_new(rows, row);
		Event event = event_from_json(row);
		g_array_append_val(events, event);
	}
	run_record(run, "resume",
	    taken_events(run, (const Event *)events->data, events->len, batch->settings));
	return true;
}

static void
record_batch(Run *run, const EventBatch *batch, bool whole)
{
	g_autoptr(GArray) told = g_array_new(FALSE, FALSE, sizeof(Event));
	g_autoptr(GArray) fresh = g_array_new(FALSE, FALSE, sizeof(Event));
	GTimeSpan window = 0;
	for (guint i = 0; i < batch->events->len; i++) {
		const Event *event = &g_array_index(batch->events, Event, i);
		if (!event->outcome)
			g_array_append_vals(fresh, event, 1);
		if (!event->outcome || !record_outcome(run, event, batch->settings))
			g_array_append_vals(told, event, 1);
		window = MAX(window, event->batch);
	}
	if (told->len) {
		json_t *fields = taken_events(
		    run, (const Event *)fresh->data, fresh->len, batch->settings);
		field_set_flag(fields, "steers", batch->steers);
		record_input(run, told, fields);
	}
	/* Open no window while events are left over: they have waited once already. */
	if (window && whole)
		events_open_window(run->desk, run->thread->name, window);
}

void
run_take_steering(Run *run, GArray *events)
{
	g_autoptr(ThreadSettings) settings = thread_settings_copy(run->thread->settings);
	record_batch(run,
	    &(EventBatch){ .events = events, .settings = settings, .steers = true },
	    false);
}

void
run_take_events(Run *run)
{
	Thread *thread = run->thread;
	bool was_open = is_open(thread);
	g_autoptr(GPtrArray) rows = events_of(run->desk, thread->name, MOST_EVENTS);
	EventBatch batch = gather(run, rows);
	g_autoptr(GArray) events = batch.events;
	G_GNUC_UNUSED g_autoptr(ThreadSettings) settings = batch.settings;

	run->took_events = true;
	if (!was_open && !thread->session.dismissed && resume_parked(run, &batch)) {
		run->took_events = false;
		run->addressed = true;
	} else if (events->len) {
		if (!was_open && thread_next_call(thread))
			run_close_calls(run);
		choose_session(run, &batch);
		record_batch(
		    run, &batch, events->len == rows->len && rows->len < MOST_EVENTS);
	}
	if (!was_open && events->len)
		budget_count_run(run->desk, thread->settings);
}
