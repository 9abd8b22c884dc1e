/*
 * moves.h - the audit part's look-out for decisions made with git.
 *
 *	audit/pushed/BRANCH   {branch, tip}: how far a branch under decide/ has been read
 */
#pragma once

#include "desk/audit/audit.h"

typedef struct Moves Moves;

Moves *moves_new(Desk *desk);
void moves_free(Moves *moves);

/* As audit_listen() and audit_trace(). */
void moves_listen(Moves *moves, AuditPushed *pushed);
void moves_trace(Moves *moves, const char *request, AuditTraced *traced);

/* Something in .git has changed; with pushed, perhaps a branch under decide/. */
void moves_stir(Moves *moves, bool pushed);

bool moves_is_busy(const Moves *moves);
