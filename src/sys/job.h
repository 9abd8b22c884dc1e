/*
 * job.h - do one slow thing on a thread, then carry on in the main loop.
 */
#pragma once

#include <glib.h>

typedef struct Job Job;
typedef void JobStep(void *data);

/* Calls work on a new thread, and after it done in the main loop. */
Job *job_start(JobStep *work, JobStep *done, void *data);

/* Waits for work; done is not called after this. done itself may free its job. */
void job_free(Job *job);
