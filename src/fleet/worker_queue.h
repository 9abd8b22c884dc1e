/*
 * worker_queue.h - a limit on running workers, and the desks that wait for one.
 *
 * While anyone waits, every worker is asked to make room (daemon/main/idle_exit.h), and
 * one that takes too long over it is stopped. Members and workers are borrowed.
 */
#pragma once

#include "fleet/worker.h"

typedef struct WorkerQueue WorkerQueue;

/* There is room, and member has left the queue. It may call worker_queue_start(). */
typedef void WorkerQueueTurn(void *member);

WorkerQueue *worker_queue_new(int capacity, WorkerQueueTurn *turn);
void worker_queue_free(WorkerQueue *queue);

void worker_queue_join(WorkerQueue *queue, void *member);

/* Moves a member that waits to the front. */
void worker_queue_promote(WorkerQueue *queue, void *member);

void worker_queue_start(WorkerQueue *queue, const Worker *worker);
void worker_queue_finish(WorkerQueue *queue, const Worker *worker);

guint worker_queue_waiting(const WorkerQueue *queue);
guint worker_queue_running(const WorkerQueue *queue);

/* Gives no more turns, and sends every worker the signal. */
void worker_queue_close(WorkerQueue *queue, int signal);
