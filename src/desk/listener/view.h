/*
 * view.h - gather what the page shows, as web/page.h takes it.
 *
 * Each adds to view, and reads only as much as one screen of it needs.
 */
#pragma once

#include "desk/desk.h"

/* Leaves out the first from requests. */
void view_requests(Desk *desk, json_t *view, size_t from);

/* The rest of the owner's home page. */
void view_desk(Desk *desk, json_t *view);

/* False if there is no such thread. */
bool view_thread(Desk *desk, json_t *view, const char *name);
