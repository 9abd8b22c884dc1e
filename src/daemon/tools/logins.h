/*
 * logins.h - hold the calls that need a lapsed login, until the owner has signed in.
 *
 * A held call has not started, and takes no worker. A run's call stays unanswered while
 * its thread waits; an approved one stays approved. Either is then made as if new. A run
 * that would hold up a reminder or a message gets the error instead.
 */
#pragma once

#include "daemon/tools/call.h"
#include "tools/tool.h"

/* The logins that a tool uses, as [{name, url}]. */
json_t *logins_of(const Secrets *secrets, const Tool *tool);

/* Why the calls of the tool with this name must wait, or NULL. The owner is told once. */
char *logins_obstacle(Desk *desk, const char *name);

/* If there is such an obstacle, finishes as held a call that has not started. */
bool logins_hold(Call *call);
