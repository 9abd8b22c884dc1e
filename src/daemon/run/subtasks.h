/*
 * subtasks.h - threads that a thread starts: their reports, and the limit that they
 * share.
 *
 * The sub-tasks of one run are a group. Their reports are held until the last has ended
 * and the parent is not running, so that it is woken once.
 */
#pragma once

#include "daemon/tools/call.h"

/* The thread at the top of the sub-tasks that a thread with these settings belongs to. */
const char *subtasks_root(const char *thread, const ThreadSettings *settings);

/* Records that a call has started child. */
void subtasks_add(const Call *call, const char *child);

/* Whether thread is a sub-task, at any depth, of a run that owed the owner something. */
bool subtasks_is_owed(
    const Table *table, const char *thread, const ThreadSettings *settings);

/* A run has ended in this state: reports to its parent, and takes its own sub-tasks'
 * reports. */
void subtasks_run_ended(
    Desk *desk, const Thread *thread, State state, const char *reason);

/* The names of its sub-tasks, of which it is to hear no more. */
json_t *subtasks_drop(Desk *desk, const char *parent);

/* The jobs and sub-tasks that keep a thread from being over, in words; or NULL. */
char *subtasks_awaited(const Desk *desk, const Thread *thread);

/* What counts against a thread's limit. */
Spend subtasks_spent(Desk *desk, const Thread *thread);

/* Adds to that, if the settings are a sub-task's. */
void subtasks_charge(Desk *desk, const ThreadSettings *settings, Spend amount);

/* The owner has raised the limit of a thread, and so of all that share it. */
void subtasks_grant(Desk *desk, const Thread *thread);
