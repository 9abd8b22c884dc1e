/*
 * routes.h - the page's paths: who is asking, and what they may see and do.
 *
 * A GET changes nothing. A POST is part of the caller's transaction.
 */
#pragma once

#include "daemon/desk/desk.h"
#include "web/incoming.h"

/* verb is the caller's memory of the last verb's answer, which starts as an empty object.
 */
Answer routes_answer(Desk *desk, const Incoming *incoming, json_t *verb);

/* An UploadLimit of web/server.h: only the owner may have a large body kept. */
size_t routes_upload_limit(const Incoming *head, void *desk);
