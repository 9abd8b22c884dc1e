#include "daemon/sources/mail_event.h"

#include <string.h>

#include "daemon/events/events.h"
#include "daemon/events/spill.h"
#include "daemon/outbox/queue_file.h"

static const char *
reference(const MailMessage *parsed, size_t index)
{
	return json_string_value(json_array_get(parsed->references, index));
}

static bool
is_own(const char *id)
{
	return id && strstr(id, LETTER_OWN_MARK);
}

static bool
would_loop(const MailMessage *parsed)
{
	size_t count = json_array_size(parsed->references);
	return is_own(parsed->id) ||
	    (parsed->origin != ORIGIN_PERSON && count &&
	        is_own(reference(parsed, count - 1)));
}

static char *
prefixed(const char *prefix, const char *name)
{
	return name ? g_strconcat(prefix, ":", name, NULL) : NULL;
}

static char *
event_id(const char *prefix, const MailMessage *parsed)
{
	if (parsed->origin == ORIGIN_RESPONDER || parsed->origin == ORIGIN_BOUNCE)
		return g_strconcat(prefix,
		    parsed->origin == ORIGIN_BOUNCE ? ":bounced " : ":answered ",
		    parsed->sender, NULL);
	return prefixed(prefix, parsed->id);
}

/* The key of the latest mail that this one answers and a thread waits on, or NULL. */
static char *
awaited_key(Desk *desk, const char *prefix, const MailMessage *parsed)
{
	/* "I am away" is not the answer. */
	if (parsed->origin == ORIGIN_RESPONDER)
		return NULL;
	for (size_t i = json_array_size(parsed->references); i-- > 0;) {
		g_autofree char *bare = prefixed(prefix, reference(parsed, i));
		g_autofree char *whole =
		    g_strconcat(prefix, ":<", reference(parsed, i), ">", NULL);
		if (bare && events_is_awaited(desk, bare))
			return g_steal_pointer(&bare);
		if (events_is_awaited(desk, whole))
			return g_steal_pointer(&whole);
	}
	return NULL;
}

/* The thread of the latest mail of ours that this one answers, or NULL. */
static char *
own_thread(Desk *desk, const MailMessage *parsed)
{
	for (size_t i = json_array_size(parsed->references); i-- > 0;) {
		const char *id = reference(parsed, i);
		if (!is_own(id))
			continue;
		g_autofree char *message =
		    g_strndup(id, strstr(id, LETTER_OWN_MARK) - id);
		return queue_file_thread_of(desk, message);
	}
	return NULL;
}

static char *
content(Desk *desk, const MailMessage *parsed, json_t *media)
{
	GString *text = g_string_new(parsed->origin == ORIGIN_PERSON
	        ? ""
	        : "[A program or a list sent this mail. Do not answer it by mail.]\n");
	g_string_append(text, parsed->text);
	for (guint i = 0; i < parsed->attachments->len; i++) {
		const Attachment *file =
		    &g_array_index(parsed->attachments, Attachment, i);
		g_autofree char *line =
		    spill_file(desk, file->name, file->bytes, media, false);
		g_string_append_printf(text, "\n%s", line);
	}
	return g_string_free(text, FALSE);
}

bool
mail_event_accept(
    Desk *desk, const Event *base, const char *prefix, const MailMessage *parsed)
{
	if (would_loop(parsed)) {
		desk_count(desk, "mail_loops", 1);
		return false;
	}

	g_autofree char *id = event_id(prefix, parsed);
	g_autofree char *key = awaited_key(desk, prefix, parsed);
	g_autofree char *conversation = own_thread(desk, parsed)
	    ?: prefixed(prefix, reference(parsed, 0) ?: parsed->id);
	g_autoptr(json_t) media = json_array();
	g_autofree char *data = content(desk, parsed, media);

	Event event = *base;
	event.id = base->id ?: id;
	event.data = data;
	event.personal = true;
	event.media = json_array_size(media) ? media : NULL;
	event.message &= parsed->origin == ORIGIN_PERSON;
	if (key) {
		event.key = key;
		event.thread = NULL;
	} else if (!event.thread && !(event.key && events_is_awaited(desk, event.key))) {
		event.thread = conversation;
	}
	/* A thread may be just about to wait for this answer; see early_keys.h. */
	size_t references = json_array_size(parsed->references);
	g_autofree char *answered = references && parsed->origin != ORIGIN_RESPONDER
	    ? prefixed(prefix, reference(parsed, references - 1))
	    : NULL;
	event.key = event.key ?: answered;
	return events_accept(desk, &event);
}
