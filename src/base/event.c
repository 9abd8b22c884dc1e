#include "base/event.h"

const char *
priority_name(Priority priority)
{
	return priority == PRIORITY_LOW ? "low"
	    : priority == PRIORITY_HIGH ? "high"
	                                : "normal";
}

Priority
priority_from_name(const char *name)
{
	if (g_strcmp0(name, "low") == 0)
		return PRIORITY_LOW;
	return g_strcmp0(name, "high") == 0 ? PRIORITY_HIGH : PRIORITY_NORMAL;
}

void
event_set_fields(Event *event, const json_t *fields)
{
	if (field_str(fields, "id"))
		event->id = field_str(fields, "id");
	if (field_str(fields, "thread"))
		event->thread = field_str(fields, "thread");
	if (field_str(fields, "key"))
		event->key = field_str(fields, "key");
	if (field_str(fields, "kind"))
		event->message = field_is(fields, "kind", "message");
	if (field_str(fields, "priority"))
		event->priority = priority_from_name(field_str(fields, "priority"));
	event->batch = duration_or(field_str(fields, "batch"), event->batch);
	event->tainted |= field_is(fields, "trust", "external");
}

bool
event_is_owners(const Event *event)
{
	return event->text && !event->own && !event->tainted;
}

bool
event_is_owners_message(const Event *event)
{
	return event->message && event_is_owners(event);
}

bool
event_taints(const Event *event)
{
	return event->tainted || event->data || json_array_size(event->media);
}

json_t *
event_to_json(const Event *event)
{
	json_t *json = json_pack(
	    "{ss* ss* ss* ss* ss* ss* ss* ss* so* so* so* ss* so* sI sO* so* sO*}", "uid",
	    event->uid, "id", event->id, "thread", event->thread, "key", event->key,
	    "source", event->source, "text", event->text, "data", event->data, "file",
	    event->file, "message", event->message ? json_true() : NULL, "tainted",
	    event->tainted ? json_true() : NULL, "own", event->own ? json_true() : NULL,
	    "priority", event->priority ? priority_name(event->priority) : NULL, "batch",
	    event->batch ? json_integer(event->batch) : NULL, "time",
	    (json_int_t)event->time, "media", event->media, "settings",
	    thread_settings_to_json(&event->settings), "outcome", event->outcome);
	field_set_flag(json, "private", event->private);
	field_set_flag(json, "awaited", event->awaited);
	field_set_str(json, "replies_to", event->replies_to);
	field_set_flag(json, "personal", event->personal);
	field_set_array(json, "urls", event->urls);
	field_set_array(json, "links", event->links);
	field_set_array(json, "saw", event->saw);
	return debt_add_to_json(json, event->debt);
}

Event
event_from_json(const json_t *json)
{
	return (Event){
		.uid = field_str(json, "uid"),
		.id = field_str(json, "id"),
		.thread = field_str(json, "thread"),
		.key = field_str(json, "key"),
		.source = field_str(json, "source"),
		.text = field_str(json, "text"),
		.data = field_str(json, "data"),
		.file = field_str(json, "file"),
		.message = field_bool(json, "message"),
		.tainted = field_bool(json, "tainted"),
		.private = field_bool(json, "private"),
		.awaited = field_bool(json, "awaited"),
		.replies_to = field_str(json, "replies_to"),
		.personal = field_bool(json, "personal"),
		.urls = json_object_get(json, "urls"),
		.links = json_object_get(json, "links"),
		.saw = json_object_get(json, "saw"),
		.own = field_bool(json, "own"),
		.priority = priority_from_name(field_str(json, "priority")),
		.debt = debt_from_json(json),
		.batch = field_int(json, "batch"),
		.time = field_int(json, "time"),
		.media = json_object_get(json, "media"),
		.settings = thread_settings_from_json(json_object_get(json, "settings")),
		.outcome = json_object_get(json, "outcome"),
	};
}
