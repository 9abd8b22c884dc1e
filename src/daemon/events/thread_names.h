/*
 * thread_names.h - name a new thread after what it is for: "pills-20270104-0800".
 *
 * A thread's name is committed, so it never comes from private text.
 */
#pragma once

#include "base/event.h"
#include "daemon/desk/desk.h"

/* stem, then the time, then a few letters if that name is taken. */
char *thread_name_new(Desk *desk, const char *stem);

/* The thread of an event that names none. */
char *thread_name_for(Desk *desk, const Event *event);
