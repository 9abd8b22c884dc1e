/*
 * daemon.h - a real daemon inside the test, on a clock that only the test moves.
 *
 * Its model is a socket that never answers, so a run that starts stays running.
 */
#pragma once

#include "daemon/desk/desk.h"
#include "unit.h"

/* The time at which the clock starts: 1 January 2030, noon. */
#define START (G_GINT64_CONSTANT(1893499200) * G_TIME_SPAN_SECOND)

typedef struct {
	Scratch *scratch;
	int model;
	Desk desk;
} TestDaemon;

/* A desk with one worker, which is not open yet. */
TestDaemon *test_daemon_new(void);
void test_daemon_free(TestDaemon *daemon);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TestDaemon, test_daemon_free)

/* Opens it on these rows, {key: value} with ' for ", as if a crash had left them. */
Desk *test_daemon_open(TestDaemon *daemon, const char *rows);

/* Turns the main loop until all that can happen without the model has happened. */
void settle(Desk *desk);
