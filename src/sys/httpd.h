/*
 * httpd.h - run a libmicrohttpd daemon on the main loop.
 *
 * The library does its work only in MHD_run(), and some of it no descriptor announces.
 */
#pragma once

#include <glib.h>
#include <microhttpd.h>

/* What the daemon must be started with; and without a timeout of its own. */
#define HTTPD_FLAGS (MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME)

typedef struct Httpd Httpd;

/* Takes the daemon. */
Httpd *httpd_new(struct MHD_Daemon *daemon);

/* Runs the daemon soon: after a connection was resumed, or has gone. */
void httpd_wake(Httpd *httpd);

/* Runs the daemon now. Not from within one of its callbacks. */
void httpd_turn(Httpd *httpd);

/* Stops the daemon, none of whose connections may be suspended. */
void httpd_free(Httpd *httpd);
