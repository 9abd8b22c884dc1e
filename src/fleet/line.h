/*
 * line.h - so many places for workers, and those who wait for one.
 *
 * While anyone waits, every worker is asked to make room (desk/nap.h), and one that
 * takes too long over it is stopped. Members and workers are borrowed.
 */
#pragma once

#include "fleet/deputy.h"

typedef struct Line Line;

/* A place is free, and member has left the line. It may call line_seat(), or pass. */
typedef void LineTurn(void *member);

Line *line_new(int places, LineTurn *turn);
void line_free(Line *line);

void line_join(Line *line, void *member);

/* Moves a member that waits to the front. */
void line_favour(Line *line, void *member);

void line_seat(Line *line, const Deputy *worker);
void line_unseat(Line *line, const Deputy *worker);

guint line_waiting(const Line *line);
guint line_seated(const Line *line);

/* Gives no more turns, and sends every worker the signal. */
void line_close(Line *line, int signal);
