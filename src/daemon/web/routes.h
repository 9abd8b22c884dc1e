/*
 * routes.h - the page's paths: who is asking, and what they may see and do.
 *
 * A GET changes nothing. A POST is part of the caller's transaction.
 */
#pragma once

#include "daemon/desk/desk.h"
#include "web/incoming.h"

Answer routes_answer(Desk *desk, const Incoming *incoming);
