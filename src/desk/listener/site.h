/*
 * site.h - the page's paths: who is asking, and what they may see and do.
 *
 * A GET changes nothing. A POST is part of the caller's transaction.
 */
#pragma once

#include "desk/desk.h"
#include "web/incoming.h"

Answer site_answer(Desk *desk, const Incoming *incoming);
