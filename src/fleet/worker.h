/*
 * worker.h - run nightdeskd on a desk, as its owner.
 *
 * The process has a session of its own, and none of our descriptors, groups or
 * environment. Its owner can stop it or make it say anything, so nothing here waits
 * for it, and what it writes on stderr reaches ours only as a few plain lines under
 * the desk's name.
 */
#pragma once

#include <stdbool.h>

#include <glib.h>

typedef struct Worker Worker;

/* status is the exit status, or 128 and the signal. It may free the worker. */
typedef void WorkerDone(int status, void *data);

typedef struct {
	const char *dir, *name;  /* of the desk */
	int root;                /* the desk */
	const char *const *args; /* the command, ending in NULL; the desk is added */
	char **passed;           /* the names of the variables that it may have */
	int io;                  /* its stdin and stdout, or -1 */
	WorkerDone *done;
	void *data;
} WorkerPlan;

Worker *worker_start(const WorkerPlan *plan, GError **err);
void worker_signal(const Worker *worker, int signal);

/* Kills it if it still runs. */
void worker_free(Worker *worker);
