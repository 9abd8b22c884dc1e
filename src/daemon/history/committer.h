/*
 * committer.h - schedule the batches of commits, and handle their results.
 *
 * One batch runs at a time. While a person is using git we pause, and nothing
 * but a change in .git wakes us.
 */
#pragma once

#include "daemon/desk/desk.h"
#include "daemon/history/backlog.h"

typedef struct Committer Committer;

/* Its first batch starts at once, and looks for edits everywhere. */
Committer *committer_new(Desk *desk, Backlog *backlog);
void committer_free(Committer *committer);

/* The backlog has grown. */
void committer_wake(Committer *committer, bool urgent);

/* A person may have edited path or, if it is NULL, anything. */
void committer_suspect(Committer *committer, const char *path);

/* Something in .git has changed. */
void committer_notify(Committer *committer);

/* Whether a pause, now or just over, has kept a write of that time out of git. */
bool committer_held_back(const Committer *committer, Time written);

/* Whether entries of the backlog are on their way into git. */
bool committer_is_writing(const Committer *committer);

void committer_clock_stepped(Committer *committer, GTimeSpan step);

/* Whether it has work that needs no person. */
bool committer_is_busy(const Committer *committer);

/* Does now what it would do soon. */
void committer_hurry(Committer *committer);
