#include "daemon/outbox/send.h"

#include <string.h>

#include "base/embeds.h"
#include "base/id.h"
#include "base/layout.h"
#include "base/text.h"
#include "state/notice_row.h"

Dispatched
messages_send(Desk *desk, const Message *given)
{
	Message message = *given;
	message.time = desk_now(desk);
	g_autofree char *id = id_new(message.time);
	g_autofree char *redacted = secrets_redact(desk->secrets, message.text);
	g_autofree char *plain = text_plain(redacted);
	/* A call's arguments are shown as they are, and as code. */
	bool steered = message.tainted && message.kind != MESSAGE_REQUEST;
	g_autofree char *text = steered ? embeds_disarm(plain) : g_steal_pointer(&plain);
	g_autofree char *topic = secrets_redact(desk->secrets, message.topic);
	message.id = id;
	message.text = text;
	message.topic = topic;
	message.thread = message.thread ? message.thread : "main";

	Dispatched dispatched = dispatch_submit(desk, &message);
	if (!message.service)
		desk_message_sent(desk, &message);
	return dispatched;
}

void
messages_tell(Desk *desk, const char *target, const char *thread, const char *text)
{
	g_autoptr(json_t) to = json_pack("[s]", target);
	messages_send(desk,
	    &(Message){ .thread = thread,
	        .kind = MESSAGE_REPLY,
	        .text = text,
	        .service = true,
	        .to = to });
}

void
messages_notice(
    Desk *desk, const char *thread, const char *cause, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	g_autofree char *words = g_strdup_vprintf(format, args);
	va_end(args);
	g_autofree char *valid = g_utf8_make_valid(words, -1);
	g_autofree char *text = secrets_redact(desk->secrets, valid);

	if (cause && !notice_row_put(desk->store, cause, text))
		return;
	report_or_drop("%s", text);
	/* A notice is tainted, since it may quote a file's name or a server's words.
	 * It is private if it may quote a private thread's call, or names a private note.
	 */
	messages_send(desk,
	    &(Message){ .thread = thread,
	        .kind = MESSAGE_NOTICE,
	        .text = text,
	        .tainted = true,
	        .private = (thread && desk_works_in_private(desk, thread)) ||
	            strstr(text, MEMORY_DIR "/private/") });
}

void
messages_all_clear(Desk *desk, const char *cause)
{
	notice_row_delete(desk->store, cause);
}

bool
messages_has_told(const Desk *desk, const char *cause)
{
	return notice_row_has(desk->table, cause);
}
