#include "daemon/events/thread_names.h"

#include <string.h>

#include "base/file.h"
#include "base/id.h"
#include "base/layout.h"
#include "base/slug.h"
#include "daemon/run/scheduler.h"
#include "inbox/drop.h"

static bool
is_taken(Desk *desk, const char *name)
{
	if (scheduler_is_active(desk, name) || scheduler_find(desk, name))
		return true;
	g_autofree char *transcript = layout_transcript(name);
	return file_exists(desk->root, transcript);
}

char *
thread_name_new(Desk *desk, const char *stem)
{
	g_autofree char *time =
	    time_format_as(desk_now(desk), desk->config->zone, "%Y%m%d-%H%M");
	char *name = g_strconcat(stem, "-", time, NULL);
	while (is_taken(desk, name)) {
		g_autofree char *letters = id_random(4);
		g_free(name);
		name = g_strconcat(stem, "-", time, "-", letters, NULL);
	}
	return name;
}

static char *
stem_of(const Event *event)
{
	const char *source = event->source ?: "";
	if (g_str_has_prefix(source, "timer:"))
		return g_strdup(source + strlen("timer:"));
	if (event->private)
		return NULL;
	if (!event->file)
		return slug_of_name(source);
	if (g_str_has_prefix(source, DROP_SENT))
		return event->key ? slug_of_name(event->key) : NULL;
	g_autofree char *bare = g_strndup(source, strcspn(source, "."));
	return slug_of_text(bare);
}

char *
thread_name_for(Desk *desk, const Event *event)
{
	if (event_is_owners_message(event))
		return g_strdup("main");
	/* Followers can only wait for the first event of a batch if they share its
	 * thread. */
	if (event->batch) {
		const char *name = event->key ? event->key
		    : event->file             ? NULL
		                              : event->source;
		return g_strconcat("batch", name ? ":" : NULL, name, NULL);
	}
	g_autofree char *stem = stem_of(event);
	return thread_name_new(desk, stem ?: "event");
}
