/*
 * command.c - the channel that is a shell command of the owner's.
 *
 * A message reaches it on stdin and in its environment, never on its command line.
 */
#include "base/error.h"
#include "base/file.h"
#include "outbox/transport.h"

static SendStatus
send_status(const SpawnResult *result)
{
	int status = result->status;
	if (result->end != SPAWN_EXITED)
		return result->end == SPAWN_NOT_STARTED ? SEND_LATER : SEND_UNKNOWN;
	if (status == 0)
		return SEND_DELIVERED;
	if (status == EX_TEMPFAIL || status == EX_UNAVAILABLE)
		return SEND_LATER;
	bool permanent = (status >= EX__BASE && status <= EX__MAX) || status == 126 ||
	    status == 127; /* the shell could not run it */
	return permanent ? SEND_REFUSED : SEND_LATER;
}

static void
ended(const SpawnResult *result, void *data)
{
	Sending *sending = data;
	g_autofree char *reason = spawn_explain(result, sending->secrets);
	sending_finish(
	    sending, (Receipt){ .status = send_status(result), .reason = reason });
}

static void
set(GPtrArray *env, const char *name, const char *value)
{
	if (value)
		g_ptr_array_add(env, g_strconcat(name, "=", value, NULL));
}

static bool
set_environment(GPtrArray *env, const MessagePart *part, GError **err)
{
	/* What notify-send and its kin need to find the desktop. */
	static const char *const desktop[] = { "DBUS_SESSION_BUS_ADDRESS", "DISPLAY",
		"WAYLAND_DISPLAY", "XDG_RUNTIME_DIR" };
	for (size_t i = 0; i < G_N_ELEMENTS(desktop); i++)
		set(env, desktop[i], g_getenv(desktop[i]));

	const Message *message = part->message;
	set(env, "NIGHTDESK_DIR", part->envelope->desk);
	set(env, "NIGHTDESK_KEY", message->id);
	set(env, "NIGHTDESK_THREAD", message->thread);
	set(env, "NIGHTDESK_KIND", message_kind_name(message->kind));
	set(env, "NIGHTDESK_PRIORITY", priority_name(message->priority));
	set(env, "NIGHTDESK_TOPIC", message->topic);
	set(env, "NIGHTDESK_REQUEST", message->request);
	set(env, "NIGHTDESK_REPEAT", part->envelope->repeat ? "1" : NULL);

	g_autoptr(GString) files = g_string_new(NULL);
	for (size_t i = 0; i < json_array_size(message->files); i++)
		g_string_append_printf(files, "%s%s/%s", i ? "\n" : "",
		    part->envelope->desk,
		    json_string_value(json_array_get(message->files, i)));
	set(env, "NIGHTDESK_FILES", files->len ? files->str : NULL);

	const json_t *names = json_object_get(part->settings, "secrets");
	for (size_t i = 0; i < json_array_size(names); i++) {
		const char *name = json_string_value(json_array_get(names, i));
		const char *value = secrets_get(part->envelope->secrets, name, err);
		if (!value)
			return false;
		set(env, name, value);
	}
	g_ptr_array_add(env, NULL);
	return true;
}

static bool
send_command(Sending *sending, const MessagePart *part, GError **err)
{
	g_autoptr(GPtrArray) env = g_ptr_array_new_with_free_func(g_free);
	if (!set_environment(env, part, err))
		return false;
	const char *argv[] = { "/bin/sh", "-c", field_str(part->settings, "run"), NULL };
	g_autoptr(GBytes) input = bytes_take_text(g_strconcat(part->text, "\n", NULL));
	sending->child = spawn_start(&(SpawnRequest){ .argv = argv,
	    .env = (const char *const *)env->pdata,
	    .unconfined = true,
	    .dir = part->envelope->desk,
	    .input = input,
	    .timeout = duration_or(field_str(part->settings, "timeout"), SEND_TIMEOUT),
	    .done = ended,
	    .data = sending });
	return true;
}

/* clang-format off */
const Transport command_transport = {
	.type = "command",
	.schema = JSON_TEXT({"required": ["run"], "properties": {
		"run": {"type": "string", "minLength": 1},
		"timeout": {"type": "string", "format": "x-duration"},
		"secrets": {"type": "array", "items": {"type": "string"}}}}),
	.send = send_command,
};
/* clang-format on */
