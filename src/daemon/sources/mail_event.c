#include "daemon/sources/mail_event.h"

#include <string.h>

#include "daemon/events/events.h"
#include "daemon/events/spill.h"
#include "daemon/outbox/queue_file.h"

static const char *
reference(const Letter *letter, size_t index)
{
	return json_string_value(json_array_get(letter->references, index));
}

static bool
is_own(const char *id)
{
	return id && strstr(id, LETTER_OWN_MARK);
}

static bool
would_loop(const Letter *letter)
{
	size_t count = json_array_size(letter->references);
	return is_own(letter->id) ||
	    (letter->origin != ORIGIN_PERSON && count &&
	        is_own(reference(letter, count - 1)));
}

static char *
prefixed(const char *prefix, const char *name)
{
	return name ? g_strconcat(prefix, ":", name, NULL) : NULL;
}

static char *
event_id(const char *prefix, const Letter *letter)
{
	if (letter->origin == ORIGIN_RESPONDER || letter->origin == ORIGIN_BOUNCE)
		return g_strconcat(prefix,
		    letter->origin == ORIGIN_BOUNCE ? ":bounced " : ":answered ",
		    letter->sender, NULL);
	return prefixed(prefix, letter->id);
}

/* The key of the latest mail that this one answers and a thread waits on, or NULL. */
static char *
awaited_key(Desk *desk, const char *prefix, const Letter *letter)
{
	/* "I am away" is not the answer. */
	if (letter->origin == ORIGIN_RESPONDER)
		return NULL;
	for (size_t i = json_array_size(letter->references); i-- > 0;) {
		g_autofree char *bare = prefixed(prefix, reference(letter, i));
		g_autofree char *whole =
		    g_strconcat(prefix, ":<", reference(letter, i), ">", NULL);
		if (bare && events_is_awaited(desk, bare))
			return g_steal_pointer(&bare);
		if (events_is_awaited(desk, whole))
			return g_steal_pointer(&whole);
	}
	return NULL;
}

/* The thread of the latest mail of ours that this one answers, or NULL. */
static char *
own_thread(Desk *desk, const Letter *letter)
{
	for (size_t i = json_array_size(letter->references); i-- > 0;) {
		const char *id = reference(letter, i);
		if (!is_own(id))
			continue;
		g_autofree char *message =
		    g_strndup(id, strstr(id, LETTER_OWN_MARK) - id);
		return queue_file_thread_of(desk, message);
	}
	return NULL;
}

static char *
content(Desk *desk, const Letter *letter, json_t *media)
{
	GString *text = g_string_new(letter->origin == ORIGIN_PERSON
	        ? ""
	        : "[A program or a list sent this mail. Do not answer it by mail.]\n");
	g_string_append(text, letter->text);
	for (guint i = 0; i < letter->attachments->len; i++) {
		const Attachment *file =
		    &g_array_index(letter->attachments, Attachment, i);
		g_autofree char *line = spill_file(desk, file->name, file->bytes, media);
		g_string_append_printf(text, "\n%s", line);
	}
	return g_string_free(text, FALSE);
}

bool
mail_event_accept(Desk *desk, const Event *base, const char *prefix, const Letter *letter)
{
	if (would_loop(letter)) {
		desk_count(desk, "mail_loops", 1);
		return false;
	}

	g_autofree char *id = event_id(prefix, letter);
	g_autofree char *key = awaited_key(desk, prefix, letter);
	g_autofree char *conversation = own_thread(desk, letter)
	    ?: prefixed(prefix, reference(letter, 0) ?: letter->id);
	g_autoptr(json_t) media = json_array();
	g_autofree char *data = content(desk, letter, media);

	Event event = *base;
	event.id = base->id ?: id;
	event.data = data;
	event.media = json_array_size(media) ? media : NULL;
	event.message &= letter->origin == ORIGIN_PERSON;
	if (key) {
		event.key = key;
		event.thread = NULL;
	} else if (!event.thread && !(event.key && events_is_awaited(desk, event.key))) {
		event.thread = conversation;
	}
	return events_accept(desk, &event);
}
