#include "base/thread_settings.h"

ThreadSettings
thread_settings_from_json(const json_t *json)
{
	return (ThreadSettings){
		.timer = field_str(json, "timer"),
		.source = field_str(json, "source"),
		.parent = field_str(json, "parent"),
		.root = field_str(json, "root"),
		.origin = field_str(json, "origin"),
		.depth = field_int(json, "depth"),
		.review = field_bool(json, "review"),
		.model = field_str(json, "model"),
		.tools = json_object_get(json, "tools"),
		.limits = json_object_get(json, "limits"),
	};
}

json_t *
thread_settings_to_json(const ThreadSettings *s)
{
	if (!s)
		return NULL;
	g_autoptr(json_t) json = json_pack("{ss* ss* ss* ss* ss* so* so* ss* sO* sO*}",
	    "timer", s->timer, "source", s->source, "parent", s->parent, "root", s->root,
	    "origin", s->origin, "depth", s->depth ? json_integer(s->depth) : NULL,
	    "review", s->review ? json_true() : NULL, "model", s->model, "tools",
	    s->tools, "limits", s->limits);
	return json_object_size(json) ? g_steal_pointer(&json) : NULL;
}

ThreadSettings *
thread_settings_copy(const ThreadSettings *settings)
{
	json_t *storage = thread_settings_to_json(settings);
	ThreadSettings copy = thread_settings_from_json(storage);
	copy.storage = storage;
	return g_memdup2(&copy, sizeof copy);
}

void
thread_settings_free(ThreadSettings *settings)
{
	json_decref(settings->storage);
	g_free(settings);
}

bool
thread_settings_are_empty(const ThreadSettings *settings)
{
	return thread_settings_equal(settings, NULL);
}

bool
thread_settings_equal(const ThreadSettings *a, const ThreadSettings *b)
{
	g_autoptr(json_t) left = thread_settings_to_json(a),
	                  right = thread_settings_to_json(b);
	return left == right || json_equal(left, right);
}
