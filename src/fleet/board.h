/*
 * board.h - how the supervisors of one folder share its desks.
 *
 *	.serving              each holds a read lock on it, which commands look for
 *	.fleet/waiting/DESK   it wants a worker; whoever has room renames it to
 *	.fleet/NODE/DESK      that node looks after it until it sleeps
 *	.fleet/NODE/.alive    locked by that node; once it is not, its desks go to
 *	.fleet/stranded/DESK  which is like waiting/, but comes first
 *
 * All of this is hints, so that nobody need scan every desk. What keeps two workers
 * from one desk is the desk's own lease. On a local disk there is only .serving.
 */
#pragma once

#include <stdbool.h>

#include <glib.h>

typedef struct Board Board;

typedef enum {
	BOARD_WAITING,
	BOARD_STRANDED,
} BoardList;

/* dir must stay open. */
Board *board_join(int dir, GError **err);

/* What this node has taken goes back to the others. */
void board_leave(Board *board);

bool board_is_shared(const Board *board);

void board_post(Board *board, const char *desk);

/* False if another node was quicker. */
bool board_take(Board *board, const char *desk);

/* Takes a desk that was never posted. */
bool board_keep(Board *board, const char *desk);

void board_release(Board *board, const char *desk);

GPtrArray *board_list(Board *board, BoardList list);

/*
 * Clears away the nodes that have died, and joins again if this one was taken for dead.
 * True in either case, and if a node has left: what it knew must be learnt anew.
 */
bool board_review(Board *board);
