/*
 * sender.h - carry the lanes' messages to their targets, one part at a time each.
 *
 * A lane is marked unsure, durably, before its part is sent, and the mark stays
 * unless the channel says what became of it. So after a crash the part goes again,
 * and says that it may be a repeat.
 */
#pragma once

#include "daemon/desk/desk.h"

typedef struct Senders Senders;

Senders *senders_new(Desk *desk);
void senders_free(Senders *senders);

/* Starts what is due, and sees to it that the rest follows. */
void senders_wake(Senders *senders);

/* Ends a channel's back-offs, and any that a try under way would begin. */
void senders_hurry(Senders *senders, const char *channel);

/* Moves the back-offs; see Part. */
void senders_clock_stepped(Senders *senders, GTimeSpan step);

bool senders_are_busy(const Senders *senders);
