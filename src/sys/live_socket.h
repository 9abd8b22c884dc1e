/*
 * live_socket.h - how a viewer hears what a thread is doing right now.
 *
 * The viewer listens at spool/live/DIGEST.ID, where DIGEST stands for its thread, and
 * each daemon that has the desk connects. So a viewer outlasts daemons, and without a
 * viewer there is no socket. Each packet is one JSON object:
 *
 *	text      the next piece, redacted
 *	tool      whose output it is; without this it is the model's words
 *	stream    a number that the pieces of one reply, or of one pipe, share
 *	after     the size of the transcript when it was sent; 0 outside a run
 *	gap       true if something before it was left out
 */
#pragma once

#include <stdbool.h>

#include <glib.h>

/* Both give a descriptor that does not block, or -1. The viewer must remove *path. */
int live_socket_listen(int root, const char *thread, char **path, GError **err);

/* Removes a socket whose viewer has died. */
int live_socket_connect(int root, const char *name);

/* What the names of a thread's sockets start with. */
char *live_socket_prefix(const char *thread);
