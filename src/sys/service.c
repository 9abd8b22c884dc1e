#include "sys/service.h"

#include <stddef.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "base/file.h"

static void
notify(const char *state)
{
	const char *path = g_getenv("NOTIFY_SOCKET");
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	if (!path ||
	    g_strlcpy(address.sun_path, path, sizeof address.sun_path) >=
	        sizeof address.sun_path)
		return;
	if (*path == '@')
		address.sun_path[0] = '\0';
	autoclose int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	sendto(fd, state, strlen(state), MSG_DONTWAIT, (struct sockaddr *)&address,
	    offsetof(struct sockaddr_un, sun_path) + strlen(path));
}

static gboolean
feed_watchdog(G_GNUC_UNUSED void *data)
{
	notify("WATCHDOG=1");
	return G_SOURCE_CONTINUE;
}

guint
service_ready(void)
{
	notify("READY=1");
	const char *text = g_getenv("WATCHDOG_USEC");
	guint64 micros = text ? g_ascii_strtoull(text, NULL, 10) : 0;
	return micros
	    ? g_timeout_add(CLAMP(micros / 2000, 1, G_MAXINT), feed_watchdog, NULL)
	    : 0;
}
