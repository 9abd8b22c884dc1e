/*
 * courier.h - carry the lanes' messages to their targets, one part at a time each.
 *
 * A lane is marked unsure, durably, before its part is sent, and the mark stays
 * unless the channel says what became of it. So after a crash the part goes again,
 * and says that it may be a repeat.
 *
 *	outbox-chat/USER/SLOT   {number, thread, request} of a chat's latest parts
 */
#pragma once

#include "desk/desk.h"

typedef struct Couriers Couriers;

Couriers *couriers_new(Desk *desk);
void couriers_free(Couriers *couriers);

/* Starts what is due, and sees to it that the rest follows. */
void couriers_wake(Couriers *couriers);

bool couriers_are_busy(const Couriers *couriers);

/* {thread, request} of the part that has this number in a user's chat, or NULL. */
json_t *couriers_recall(const Desk *desk, gint64 user, gint64 number);
