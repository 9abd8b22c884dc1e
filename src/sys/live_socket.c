#include "sys/live_socket.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/id.h"
#include "base/layout.h"
#include "base/text.h"

#define SOCKET_TYPE (SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC)

/* It goes through /proc, since a desk's path may be too long for an address. */
static struct sockaddr_un
address_of(int root, const char *path)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	g_snprintf(
	    address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/%s", root, path);
	return address;
}

char *
live_socket_prefix(const char *thread)
{
	return text_digest(thread, strlen(thread));
}

int
live_socket_listen(int root, const char *thread, char **path, GError **err)
{
	if (!file_make_dirs(root, LIVE_DIR, err))
		return -1;
	g_autofree char *id = id_random(8), *prefix = live_socket_prefix(thread);
	g_autofree char *draft = g_strconcat(LIVE_DIR "/.", id, NULL);
	g_autofree char *place = g_strconcat(LIVE_DIR "/", prefix, ".", id, NULL);
	struct sockaddr_un address = address_of(root, draft);

	/* It gets its name once it listens, or the daemon would take it for dead. */
	autoclose int fd = socket(AF_UNIX, SOCKET_TYPE, 0);
	if (fd < 0 || bind(fd, (struct sockaddr *)&address, sizeof address) < 0 ||
	    listen(fd, SOMAXCONN) < 0 || renameat(root, draft, root, place) < 0) {
		fail_errno(err, "listen in " LIVE_DIR "/");
		unlinkat(root, draft, 0);
		return -1;
	}
	*path = g_steal_pointer(&place);
	return g_steal_fd(&fd);
}

int
live_socket_connect(int root, const char *name)
{
	g_autofree char *path = g_strconcat(LIVE_DIR "/", name, NULL);
	struct sockaddr_un address = address_of(root, path);
	autoclose int fd = socket(AF_UNIX, SOCKET_TYPE, 0);
	if (fd >= 0 && connect(fd, (struct sockaddr *)&address, sizeof address) == 0)
		return g_steal_fd(&fd);
	if (errno == ECONNREFUSED)
		unlinkat(root, path, 0);
	return -1;
}
