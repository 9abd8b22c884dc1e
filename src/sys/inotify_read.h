/*
 * inotify_read.h - take a batch of events from an inotify descriptor.
 */
#pragma once

#include <stdbool.h>
#include <sys/inotify.h>

typedef void InotifyHandler(const struct inotify_event *event, void *data);

/* Reads once, and hands over each event in order. False if there was none. */
bool inotify_read(int fd, InotifyHandler *handle, void *data);
