/*
 * records.h - what each kind of record does to a thread. For agent/ alone.
 */
#pragma once

#include "agent/thread.h"

void session_init(Session *session);
void session_clear(Session *session);
void progress_init(Progress *run);
void progress_clear(Progress *run);
