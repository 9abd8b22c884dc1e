#include "daemon/outbox/queue_file.h"

#include <string.h>

#include "base/file.h"
#include "base/id.h"
#include "base/layout.h"
#include "base/text.h"
#include "daemon/outbox/send.h"

#define MESSAGE_LIMIT (16 * MIB)

/* clang-format off */
static const char schema[] = JSON_TEXT({
	"additionalProperties": false,
	"properties": {
		"id": {"type": "string"}, "time": {"type": "string"},
		"thread": {"type": "string", "minLength": 1},
		"kind": {"enum": ["reply", "update", "request", "notice"]},
		"priority": {"enum": ["low", "normal", "high"]},
		"topic": {"type": "string", "maxLength": 1000},
		"request": {"type": "string"},
		"trust": {"enum": ["external", "owner"]},
		"private": {"type": "boolean"},
		"personal": {"type": "boolean"},
		"did": {"type": "array", "items": {"type": "string"}},
		"saw": {"type": "array", "items": {"type": "string"}},
		"to": {"type": "array", "items": {"type": "string"}},
		"delivered": {"type": "array", "items": {"type": "string"}},
		"format": {"enum": ["markdown", "text"]},
		"service": {"type": "boolean"},
		"files": {"type": "array", "maxItems": 1000, "items": {"type": "string",
			"pattern": "^spool/outbox/files/[^/.][^/]*/[^/]+$"}},
		"repeat": {"type": "boolean"}}});
/* clang-format on */

static char *
path_in(const char *folder, const char *name)
{
	return g_build_filename(OUTBOX_DIR, folder, name, NULL);
}

static bool
is_named_for(const char *name, const char *id)
{
	return id &&
	    g_regex_match_simple(
	        "\\A[0-9a-z]{" G_STRINGIFY(ID_LENGTH) "}\\z", id, 0, 0) &&
	    g_str_has_prefix(name, id) && g_str_equal(name + ID_LENGTH, ".md");
}

static bool
parse(Desk *desk, QueueFile *queued, GError **err)
{
	g_autofree char *shown = text_plain(queued->name);
	g_autofree char *text = text_decode_strict(queued->bytes, shown, err);
	Note *note = queued->note = text ? note_parse(text, shown, err) : NULL;
	if (!note || !yaml_check(note->front, NULL, schema, err))
		return false;
	if (text_is_blank(note->body))
		return fail(err, EX_DATAERR, "%s: it has no text", shown);

	g_autofree char *body = note->body,
	                *redacted = secrets_redact(desk->secrets, body);
	note->body = g_strchomp(text_plain(redacted));
	secrets_redact_json(desk->secrets, note->front->root);
	Message *message = &queued->message;
	*message = message_from_note(note);
	message->id = is_named_for(queued->name, message->id) ? message->id : NULL;
	message->thread = message->thread ?: "main";
	message->time = message->time ?: desk_now(desk);
	/*
	 * A file that is not .md is outside content, as in the inbox: curl may have
	 * written it.
	 */
	message->tainted |= !g_str_has_suffix(queued->name, ".md");
	return true;
}

static QueueFile *
read_in(Desk *desk, const char *folder, const char *name, GError **err)
{
	g_autofree char *path = path_in(folder, name);
	g_autoptr(QueueFile) queued = g_new0(QueueFile, 1);
	queued->name = g_strdup(name);
	queued->bytes = store_read(desk->store, path, MESSAGE_LIMIT, err);
	return queued->bytes && parse(desk, queued, err) ? g_steal_pointer(&queued)
	                                                 : NULL;
}

QueueFile *
queue_file_read(Desk *desk, const char *name, GError **err)
{
	return read_in(desk, "queue", name, err);
}

QueueFile *
queue_file_read_id(Desk *desk, const char *id, GError **err)
{
	g_autofree char *name = g_strconcat(id, ".md", NULL);
	g_autoptr(QueueFile) queued = queue_file_read(desk, name, err);
	if (queued && !queued->message.id) {
		fail(err, EX_DATAERR, "%s: its id has been changed", name);
		return NULL;
	}
	return g_steal_pointer(&queued);
}

void
queue_file_free(QueueFile *queued)
{
	g_free(queued->name);
	g_clear_pointer(&queued->bytes, g_bytes_unref);
	g_clear_pointer(&queued->note, note_free);
	g_free(queued);
}

json_t *
queue_file_marks(const QueueFile *queued)
{
	const json_t *fields = queued->note->front->root;
	return json_pack("{sO* sb}", "delivered", json_object_get(fields, "delivered"),
	    "repeat", field_bool(fields, "repeat"));
}

static void
create(Desk *desk, const char *folder, const char *name, char *text)
{
	g_autofree char *path = path_in(folder, name);
	g_autoptr(GBytes) bytes = bytes_take_text(text);
	store_create(desk->store, path, bytes);
}

void
queue_file_write(Desk *desk, const char *folder, const Message *message)
{
	g_autofree char *name = g_strconcat(message->id, ".md", NULL);
	create(desk, folder, name, message_render(message, desk->config->zone));
}

void
queue_file_remove(Desk *desk, const QueueFile *queued)
{
	g_autofree char *path = path_in("queue", queued->name);
	store_replace(desk->store, path, queued->bytes, NULL);
}

static void
write_reason(Desk *desk, const char *name, const char *reason)
{
	g_autofree char *beside = g_strconcat(name, DEAD_REASON, NULL);
	g_autofree char *redacted = secrets_redact(desk->secrets, reason);
	create(desk, "dead", beside, g_strconcat(redacted, "\n", NULL));
	desk_count(desk, "dead", 1);
}

void
queue_file_put_dead(
    Desk *desk, const QueueFile *queued, json_t *marks, const char *reason)
{
	g_autoptr(json_t) fields = json_copy(queued->note->front->root);
	json_object_update(fields, marks);
	queue_file_remove(desk, queued);
	write_reason(desk, queued->name, reason);
	create(desk, "dead", queued->name, note_render(fields, queued->message.text));
}

void
queue_file_reject(Desk *desk, const char *name, const GError *err)
{
	if (error_is_missing(err))
		return;
	/* Prefix a new id: dead/ may have this name already, and NAME.reason must fit. */
	g_autofree char *id = id_new(desk_now(desk)), *escaped = id_escape(name);
	const char *rest = strchr(escaped, '.') == escaped + ID_LENGTH
	    ? escaped + ID_LENGTH + 1
	    : escaped;
	g_autofree char *dead = g_strconcat(id, ".", rest, NULL);
	g_autofree char *from = path_in("queue", name), *to = path_in("dead", dead);
	if (!store_claim(desk->store, from, to, NULL))
		return;
	write_reason(desk, dead, err->message);
	messages_notice(desk, NULL, NULL,
	    "A file in the outbox could not be read: %s\n"
	    "It is %s; mend it and move it back to queue/.",
	    err->message, to);
}

static void
remove_reason(Desk *desk, const char *folder, const char *name)
{
	g_autofree char *path = path_in(folder, name);
	g_autoptr(GBytes) reason = store_read(desk->store, path, MIB, NULL);
	store_replace(desk->store, path, reason, NULL);
}

void
queue_file_reset(Desk *desk, const char *name)
{
	g_autofree char *beside = g_strconcat(name, DEAD_REASON, NULL);
	remove_reason(desk, "dead", beside);
}

bool
queue_file_drop_reason(Desk *desk, const char *name)
{
	if (!g_str_has_suffix(name, DEAD_REASON))
		return false;
	remove_reason(desk, "queue", name);
	return true;
}

void
queue_file_requeue(Desk *desk, const char *thread)
{
	g_autoptr(GPtrArray) names = file_list(desk->root, OUTBOX_DIR "/dead");
	for (guint i = 0; i < names->len; i++) {
		const char *name = names->pdata[i];
		g_autoptr(QueueFile) dead = g_str_has_suffix(name, DEAD_REASON)
		    ? NULL
		    : read_in(desk, "dead", name, NULL);
		if (!dead || (thread && g_strcmp0(dead->message.thread, thread) != 0))
			continue;
		g_autofree char *from = path_in("dead", name),
		                *to = path_in("queue", name);
		store_claim(desk->store, from, to, NULL);
	}
}

QueueFile *
queue_file_read_delivered(Desk *desk, const char *id)
{
	static const char *const folders[] = { "cur", "new", "queue", "dead" };
	g_autofree char *name = g_strconcat(id, ".md", NULL);
	for (size_t i = 0; is_named_for(name, id) && i < G_N_ELEMENTS(folders); i++) {
		g_autoptr(QueueFile) found = read_in(desk, folders[i], name, NULL);
		if (found)
			return g_steal_pointer(&found);
	}
	return NULL;
}

char *
queue_file_thread_of(Desk *desk, const char *id)
{
	g_autoptr(QueueFile) found = queue_file_read_delivered(desk, id);
	return found ? g_strdup(found->message.thread) : NULL;
}
