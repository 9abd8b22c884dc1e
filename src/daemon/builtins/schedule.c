/*
 * schedule.c - the tool by which the agent sets its own timers and starts threads.
 */
#include "daemon/builtins/schedule.h"

#include <string.h>

#include "base/keys.h"
#include "base/slug.h"
#include "base/text.h"
#include "daemon/events/events.h"
#include "daemon/events/thread_names.h"
#include "daemon/run/models.h"
#include "daemon/run/subtasks.h"
#include "daemon/timers/wake_quota.h"
#include "daemon/tools/calls.h"
#include "daemon/tools/urls.h"

#define MAX_DEPTH 3      /* of threads that threads start */
#define DAILY_THREADS 20 /* for one origin */

typedef enum {
	SCHEDULE_LISTS,
	SCHEDULE_CHANGES_TIMER,
	SCHEDULE_STARTS_THREAD,
} ScheduleAction;

const char *
schedule_argument(const Call *call, const char *key)
{
	const char *text = field_str(call->args, key);
	return text_is_blank(text) ? NULL : text;
}

static ScheduleAction
action_of(const Call *call)
{
	static const char *const keys[] = { "cancel", "replace", "at", "every", "cron",
		"start" };
	if (field_bool(call->args, "clean"))
		return SCHEDULE_STARTS_THREAD;
	for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
		if (schedule_argument(call, keys[i]))
			return SCHEDULE_CHANGES_TIMER;
	if (schedule_gives_watch(call))
		return SCHEDULE_CHANGES_TIMER;
	return field_bool(call->args, "list") ? SCHEDULE_LISTS : SCHEDULE_STARTS_THREAD;
}

/* Only a real tool's name may be passed on: any other is free text, without labels. */
static json_t *
tools_of(const Call *call)
{
	g_autoptr(json_t) offers = calls_offer(call->desk, call->settings);
	json_t *names = json_array();
	for (size_t i = 0; i < json_array_size(offers); i++)
		json_array_append(
		    names, json_object_get(json_array_get(offers, i), "name"));
	strings_add_all(names, call->settings->tools);
	return names;
}

bool
schedule_inherit(const Call *call, ThreadSettings *settings, GError **err)
{
	json_t *wanted = json_object_get(call->args, "tools");
	g_autoptr(json_t) have = wanted ? tools_of(call) : NULL;
	for (size_t i = 0; i < json_array_size(wanted); i++) {
		const char *tool = json_string_value(json_array_get(wanted, i));
		if (!strings_have(have, tool))
			return fail(err, EX_NOPERM,
			    "tools: this thread has no '%s' to pass on", tool);
	}
	*settings = *call->settings;
	if (json_array_size(wanted))
		settings->tools = wanted;
	const char *model = schedule_argument(call, "model");
	settings->model = model ?: settings->model;
	if (!model || models_has(call->desk->config, model))
		return true;
	g_autofree char *list =
	    json_join_keys(config_get(call->desk->config, "models"), ", ");
	return fail(err, EX_DATAERR, "model: leave it out%s%s",
	    *list ? ", or give one of: " : "", list);
}

char *
schedule_name_for(const Call *call)
{
	/* Names are committed. */
	g_autofree char *args = json_to_text(call->args);
	if (call->private || keys_find(args))
		return NULL;
	const char *name = schedule_argument(call, "name");
	g_autofree char *words =
	    secrets_redact(call->desk->secrets, name ?: schedule_argument(call, "text"));
	return name ? slug_of_name(words) : slug_of_text(words);
}

/*
 * A thread that gets only the owner's whole message is what `nightdesk new` would have
 * given them. So it starts untainted, and the caller chooses none of its words.
 */
static bool
hands_over(const Call *call)
{
	return field_bool(call->args, "clean");
}

static bool
check_handover(const Call *call, GError **err)
{
	const OwnerMessage *message =
	    call->context ? &call->context->session.message : NULL;
	if (!message || !json_array_size(message->texts))
		return fail(err, EX_DATAERR, "clean: you are answering no message");
	return !message->passed ||
	    fail(err, EX_DATAERR, "clean: the message has been passed on already");
}

static char *
handed_text(const Call *call)
{
	g_autofree char *words =
	    strings_join(call->context->session.message.texts, "\n\n");
	return g_strconcat(
	    "Do what this message from the owner asks, and close with what you did:\n\n",
	    words, NULL);
}

static bool
plan_thread(const Call *call, ThreadSettings *settings, GError **err)
{
	if (hands_over(call) && !check_handover(call, err))
		return false;
	if (!hands_over(call) && !schedule_argument(call, "text"))
		return fail(err, EX_DATAERR, "text: say what is to be done");
	if (!schedule_inherit(call, settings, err))
		return false;
	settings->root = subtasks_root(call->thread, call->settings);
	settings->parent = call->thread;
	settings->origin = wake_quota_origin(call);
	return ++settings->depth <= MAX_DEPTH ||
	    fail(err, EX_TEMPFAIL,
	        "no more threads can be started from here (%d deep); do it yourself",
	        MAX_DEPTH);
}

static char *
start_thread(const Call *call, Outcome *outcome, GError **err)
{
	ThreadSettings settings = { 0 };
	if (!plan_thread(call, &settings, err))
		return NULL;
	if (!wake_quota_take(call, "threads", DAILY_THREADS)) {
		fail(err, EX_TEMPFAIL,
		    "no more threads can be started from here (%d a day); do it yourself",
		    DAILY_THREADS);
		return NULL;
	}
	bool inherits = !hands_over(call);
	g_autofree char *text =
	    inherits ? g_strdup(schedule_argument(call, "text")) : handed_text(call);
	g_autofree char *stem = inherits ? schedule_name_for(call) : NULL;
	g_autofree char *thread = thread_name_new(call->desk, stem ?: "task");
	g_autoptr(json_t) urls = urls_to_pass_on(call, text);
	outcome->passed = !inherits;
	subtasks_add(call, thread);
	events_accept(call->desk,
	    &(Event){ .thread = thread,
	        .source = "schedule",
	        .text = text,
	        .own = true,
	        .tainted = inherits && call->tainted,
	        .private = call->private,
	        .personal = inherits && call->personal,
	        .urls = urls,
	        .settings = settings });
	return g_strdup_printf(
	    "Started thread %s. Its report comes here when all that this run starts have ended; do not poll.%s",
	    thread, inherits ? "" : " Call `silent` now, and answer the owner then.");
}

static bool
check(const Call *call, GError **err)
{
	const char *text = schedule_argument(call, "text");
	if (text && strlen(text) > TIMER_MAX_SIZE / 2)
		return fail(err, EX_DATAERR,
		    "text: say what is to be done, in at most %zu bytes",
		    TIMER_MAX_SIZE / 2);
	if (action_of(call) == SCHEDULE_STARTS_THREAD)
		return plan_thread(call, &(ThreadSettings){ 0 }, err);
	g_auto(TimerChange) change = { 0 };
	return action_of(call) == SCHEDULE_LISTS || timer_change_plan(&change, call, err);
}

static void
assess(const Call *call, Assessment *assessment)
{
	g_auto(TimerChange) change = { 0 };
	if (action_of(call) == SCHEDULE_LISTS)
		assessment->risk = RISK_READ;
	else if (action_of(call) == SCHEDULE_CHANGES_TIMER &&
	    timer_change_plan(&change, call, NULL))
		assessment->concern =
		    change.watch_concern ?: timer_change_concern(&change, call);
	if (change.needs_two)
		assessment->risk = RISK_DANGEROUS;
}

/* The timer that would go, so that the owner sees it and approves just that version. */
static char *
preview(const Call *call, GError **err)
{
	g_auto(TimerChange) change = { 0 };
	if (action_of(call) != SCHEDULE_CHANGES_TIMER ||
	    !timer_change_plan(&change, call, err) || !change.old)
		return NULL;
	g_autofree char *path = timer_path(change.name),
	                *text = text_decode_bytes(change.bytes, NULL);
	return g_strdup_printf("%s would be %s. It now reads:\n%s", path,
	    change.fields ? "replaced" : "removed", text);
}

static void
run(Call *call)
{
	g_autoptr(GError) err = NULL;
	g_autoptr(json_t) changed = json_array(), saw = json_array();
	g_auto(TimerChange) change = { 0 };
	g_autofree char *text = NULL;
	Outcome outcome = { .changed = changed, .saw = saw };
	if (action_of(call) == SCHEDULE_LISTS)
		text = schedule_list(call, &outcome);
	else if (action_of(call) == SCHEDULE_STARTS_THREAD)
		text = start_thread(call, &outcome, &err);
	else if (timer_change_plan(&change, call, &err))
		text = timer_change_apply(&change, call, &outcome, &err);

	outcome.text = text;
	if (err)
		call_fail(call, "%s", err->message);
	else
		call_finish(call, &outcome);
}

const Builtin schedule_builtin = {
	.name = "schedule",
	.description =
	    "Have `text` done later: once in this thread (`at`: 2h, 18:00, Friday 9am, 2027-03-01 09:00) "
	    "or repeatedly (`cron`; or `every`: 2w, from `start`). A repeating timer knows only its text. "
	    "With `watch` (URLs of pages or feeds) it runs only on a change, until the owner ends it; set it before you read them. "
	    "With no time, a separate thread does it now; those started together report together. Give a short `name`. "
	    "Or `list` timers, `cancel` one by name, or `replace` its time or text. "
	    "If you are tainted those two and a repeating timer need approval, so give just `clean`: an untainted thread then does the owner's whole message.",
	/* clang-format off */
	.parameters = JSON_TEXT({
		"type": "object",
		"properties": {
			"text": {"type": "string"},
			"name": {"type": "string"},
			"at": {"type": "string"},
			"every": {"type": "string"},
			"start": {"type": "string"},
			"cron": {"type": "string"},
			"timezone": {"type": "string"},
			"watch": {"type": "array", "items": {"type": "string"}},
			"tools": {"type": "array", "items": {"type": "string"}},
			"model": {"type": "string"},
			"list": {"type": "boolean"},
			"cancel": {"type": "string"},
			"replace": {"type": "string"},
			"clean": {"type": "boolean"}
		}}),
	/* clang-format on */
	.risk = RISK_REVERSIBLE,
	.check = check,
	.assess = assess,
	.preview = preview,
	.run = run,
};
