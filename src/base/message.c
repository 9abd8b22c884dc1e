#include "base/message.h"

#include <string.h>

#include "base/text.h"

static const char *const kind_names[] = {
	[MESSAGE_REPLY] = "reply",
	[MESSAGE_UPDATE] = "update",
	[MESSAGE_REQUEST] = "request",
	[MESSAGE_NOTICE] = "notice",
};

const char *
message_kind_name(MessageKind kind)
{
	return kind_names[kind];
}

char *
message_render(const Message *message, GTimeZone *zone)
{
	g_autofree char *time = time_format(message->time, zone);
	g_autoptr(json_t) fields = json_pack(
	    "{ss ss* ss ss ss* ss* ss* ss* so* sO* sO* sO*}", "id", message->id, "thread",
	    message->thread, "kind", kind_names[message->kind], "time", time, "priority",
	    message->priority ? priority_name(message->priority) : NULL, "topic",
	    message->topic, "request", message->request, "trust",
	    message->tainted ? "external" : NULL, "private",
	    message->private ? json_true() : NULL, "did", message->did, "saw",
	    message->saw, "to", message->to);
	field_set_str(fields, "format", message->markdown ? "markdown" : NULL);
	field_set_flag(fields, "personal", message->personal);
	field_set_flag(fields, "service", message->service);
	field_set_array(fields, "files", message->files);
	return note_render(fields, message->text);
}

Message
message_from_note(const Note *note)
{
	const json_t *fields = note->front->root;
	Message message = {
		.id = field_str(fields, "id"),
		.thread = field_str(fields, "thread"),
		.text = note->body,
		.topic = field_str(fields, "topic"),
		.request = field_str(fields, "request"),
		.kind = MESSAGE_UPDATE,
		.priority = priority_from_name(field_str(fields, "priority")),
		.tainted = field_is(fields, "trust", "external"),
		.private = field_bool(fields, "private"),
		.personal = field_bool(fields, "personal"),
		.markdown = field_is(fields, "format", "markdown"),
		.service = field_bool(fields, "service"),
		.files = json_object_get(fields, "files"),
		.did = json_object_get(fields, "did"),
		.saw = json_object_get(fields, "saw"),
		.to = json_object_get(fields, "to"),
	};
	for (size_t kind = 0; kind < G_N_ELEMENTS(kind_names); kind++)
		if (field_is(fields, "kind", kind_names[kind]))
			message.kind = kind;
	if (field_str(fields, "time"))
		time_parse(field_str(fields, "time"), NULL, &message.time, NULL);
	return message;
}

char *
message_saw_line(const json_t *saw)
{
	g_autofree char *joined = strings_join(saw, "; ");
	g_autofree char *line = text_line(joined, 2000);
	return *line ? g_strconcat("[nightdesk] ", line, NULL) : NULL;
}

const char *
message_file_name(const char *path)
{
	const char *slash = strrchr(path, '/');
	return slash ? slash + 1 : path;
}
