#include "desk/dispatch.h"

#include "base/file.h"
#include "base/layout.h"

void
dispatch_submit(Desk *desk, const Message *message)
{
	g_autofree char *path = g_strdup_printf(OUTBOX_DIR "/new/%s.md", message->id);
	g_autoptr(GBytes) note =
	    bytes_take_text(message_render(message, desk->config->zone));
	store_create(desk->store, path, note);
}
