/*
 * worker_queue.h - so many places for workers, and those who wait for one.
 *
 * While anyone waits, every worker is asked to make room (daemon/main/idle_exit.h), and
 * one that takes too long over it is stopped. Members and workers are borrowed.
 */
#pragma once

#include "fleet/worker.h"

typedef struct WorkerQueue WorkerQueue;

/* A place is free, and member has left the line. It may call worker_queue_start(), or
 * pass. */
typedef void LineTurn(void *member);

WorkerQueue *worker_queue_new(int places, LineTurn *turn);
void worker_queue_free(WorkerQueue *line);

void worker_queue_join(WorkerQueue *line, void *member);

/* Moves a member that waits to the front. */
void worker_queue_promote(WorkerQueue *line, void *member);

void worker_queue_start(WorkerQueue *line, const Worker *worker);
void worker_queue_finish(WorkerQueue *line, const Worker *worker);

guint worker_queue_waiting(const WorkerQueue *line);
guint worker_queue_running(const WorkerQueue *line);

/* Gives no more turns, and sends every worker the signal. */
void worker_queue_close(WorkerQueue *line, int signal);
