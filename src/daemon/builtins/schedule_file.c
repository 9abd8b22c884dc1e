/*
 * schedule_file.c - the file of a timer that the agent sets, with its text's labels.
 */
#include <string.h>

#include "base/embeds.h"
#include "base/keys.h"
#include "daemon/builtins/schedule.h"
#include "daemon/run/subtasks.h"
#include "daemon/timers/wake_quota.h"
#include "daemon/tools/urls.h"
#include "state/timer_text.h"

/* With its text, of at most half the limit, these must fit in the file. */
#define URL_BYTES (TIMER_MAX_SIZE / 4)

static json_t *
carried_urls(const Call *call, const char *text)
{
	json_t *urls = urls_to_pass_on(call, text);
	size_t bytes = 0;
	for (size_t i = 0; i < json_array_size(urls);) {
		bytes += json_string_length(json_array_get(urls, i)) + strlen("\"\", ");
		if (bytes > URL_BYTES)
			json_array_remove(urls, i);
		else
			i++;
	}
	return urls;
}

/* Sets text, trust, personal and urls. Returns whether the text is private. */
static bool
set_new_text(json_t *fields, const TimerChange *change, const Call *call)
{
	g_autofree char *text = secrets_redact(call->desk->secrets, change->text);
	bool private = (call->private && !change->quoted) || keys_find(text);
	if (!call->tainted || change->quoted) {
		field_set_str(fields, "text", text);
		return private;
	}
	g_autofree char *disarmed = embeds_disarm(text);
	g_autoptr(json_t) urls = carried_urls(call, text);
	field_set_str(fields, "text", disarmed);
	field_set_str(fields, "trust", "external");
	field_set_flag(fields, "personal", call->personal && !call->approval);
	field_set_array(fields, "urls", urls);
	return private;
}

/* The same for a replacement that changes only the time: a text keeps its labels. */
static bool
keep_text(json_t *fields, const TimerChange *change, const Call *call)
{
	static const char *const keys[] = { "text", "trust", "personal", "urls" };
	g_autoptr(json_t) old = timer_text_unseal(call->desk->table, change->old->fields);
	for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
		json_object_set(fields, keys[i], json_object_get(old, keys[i]));
	return timer_is_stub(change->old->fields);
}

/* Returns whether the URLs are private. */
static bool
set_watch(json_t *fields, const TimerChange *change, const Call *call)
{
	if (!change->watch)
		return false;
	g_autoptr(json_t) urls = json_deep_copy(change->watch);
	secrets_redact_json(call->desk->secrets, urls);
	field_set_array(fields, "watch", urls);
	field_set_flag(fields, "confined", change->confined);
	g_autofree char *all = strings_join(urls, " ");
	return change->watch_private || keys_find(all);
}

/* A follow-up that only gets another time stays with the thread that set it. */
static bool
only_moves(const TimerChange *change, const Call *call)
{
	return change->old && change->old->schedule.kind == SCHEDULE_AT &&
	    change->schedule.kind == SCHEDULE_AT && !schedule_argument(call, "text") &&
	    !schedule_argument(call, "model") && !schedule_gives_watch(call) &&
	    !json_array_size(json_object_get(call->args, "tools"));
}

/* What an owner may want to edit gets keys of its own; the rest goes under inherited:. */
static void
set_settings(json_t *fields, const TimerChange *change, const Call *call)
{
	static const char *const keys[] = { "thread", "tools", "model", "limits",
		"inherited" };
	if (only_moves(change, call)) {
		for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
			json_object_set(fields, keys[i],
			    json_object_get(change->old->fields, keys[i]));
		return;
	}
	ThreadSettings settings = change->settings;
	if (change->schedule.kind != SCHEDULE_AT) {
		settings.parent = NULL;
		settings.origin = wake_quota_origin(call);
	} else {
		field_set_str(fields, "thread", call->thread);
	}
	json_object_set(fields, "tools", g_steal_pointer(&settings.tools));
	field_set_str(fields, "model", g_steal_pointer(&settings.model));
	json_object_set(fields, "limits", g_steal_pointer(&settings.limits));
	json_object_set_new(fields, "inherited", thread_settings_to_json(&settings));
}

GBytes *
timer_change_render(const TimerChange *change, const Call *call, const char *name)
{
	const json_t *old = change->old ? change->old->fields : NULL;
	bool asked_for = call->debt || call->approval ||
	    subtasks_is_owed(call->desk->table, call->thread, call->settings) ||
	    (old && !field_is(old, "kind", "event"));
	g_autoptr(json_t) fields = json_copy(change->fields);
	field_set_str(fields, "by", "agent");
	field_set_str(fields, "kind", asked_for ? NULL : "event");
	json_object_set(fields, "paused", json_object_get(old, "paused"));
	bool private = schedule_argument(call, "text")
	    ? set_new_text(fields, change, call)
	    : keep_text(fields, change, call);
	private |= set_watch(fields, change, call);
	if (timer_is_stub(old))
		timer_text_forget(call->desk->store, name);
	if (private)
		timer_text_seal(call->desk->store, name, fields);
	set_settings(fields, change, call);

	g_autofree char *text = g_strdup(field_str(fields, "text"));
	json_object_del(fields, "text");
	return bytes_take_text(note_render(fields, text));
}
