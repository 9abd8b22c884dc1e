/*
 * inbox.h - what the inbox shares with the other sources of files.
 */
#pragma once

#include "daemon/desk/desk.h"
#include "inbox/drop.h"

/* Keeps the drop's attachments, and accepts event with them. False if it is dropped. */
bool inbox_accept_drop(Desk *desk, Drop *drop, Event event);
