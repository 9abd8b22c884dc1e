/*
 * tunnel.h - copy bytes both ways between two connected sockets, on the main loop.
 *
 * Each direction reads only when it has written all that it holds, so a slow
 * reader slows the writer and memory stays level.
 */
#pragma once

#include <glib.h>

typedef struct Tunnel Tunnel;

/* Called once, when the server has closed or a socket has failed. */
typedef void TunnelDone(void *data);

/* Takes both sockets, which must not block. The client is sent greeting first. */
Tunnel *tunnel_new(
    int client, int server, const char *greeting, TunnelDone *done, void *data);

/* Also from within done. */
void tunnel_free(Tunnel *tunnel);
