#include "sys/inotify_read.h"

#include <unistd.h>

bool
inotify_read(int fd, InotifyHandler *handle, void *data)
{
	_Alignas(struct inotify_event) char buffer[16384];
	ssize_t size = read(fd, buffer, sizeof buffer);
	for (ssize_t at = 0; at < size;) {
		const struct inotify_event *event = (const void *)(buffer + at);
		handle(event, data);
		at += (ssize_t)(sizeof *event + event->len);
	}
	return size > 0;
}
