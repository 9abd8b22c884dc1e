#include "daemon/run/run_message.h"

#include "agent/closing.h"
#include "daemon/outbox/send.h"
#include "daemon/tools/pages.h"

Dispatched
run_send_message(Desk *desk, const Thread *thread, const Message *words)
{
	g_autoptr(json_t) did = thread_did(thread),
	                  saw = observed_lines(&thread->observed);
	Message message = *words;
	message.thread = thread->name;
	message.kind = thread->run.answering ? MESSAGE_REPLY : MESSAGE_UPDATE;
	message.tainted = thread->session.tainted;
	message.private = thread->session.private;
	message.personal = thread->session.personal;
	message.saw = saw;
	message.did = did;
	message.markdown = true;
	message.timed = closing_is_timed(thread);
	message.timer = thread->settings->timer;
	g_autofree char *text = pages_expand_text(desk, thread, message.text);
	message.text = text;
	return messages_send(desk, &message);
}
