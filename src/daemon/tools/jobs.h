/*
 * jobs.h - commands of the shell that go on after their call has returned.
 *
 * A job holds no worker. Its thread waits, and is woken by an event when the job ends.
 * It ends with the daemon, and is never started again: state/job_row.h has its record.
 */
#pragma once

#include "daemon/tools/access.h"

/*
 * Starts the command of a call whose intent is durable, and returns the model's result.
 * On success it has taken the call's lock, and *access.
 */
char *jobs_start(Call *call, Access **access, GError **err);

/* The shell's call that ends a job. Takes the call. */
void jobs_cancel_call(Call *call);

/* For the owner: ends one job, whose thread is told. */
void jobs_cancel(Desk *desk, const char *name);

/* Ends a thread's jobs, and tells nobody. */
void jobs_cancel_thread(Desk *desk, const char *thread);
