/*
 * page_data.h - gather what the page shows, as web/page.h takes it.
 *
 * Each adds to view, and reads only as much as one screen of it needs.
 */
#pragma once

#include "daemon/desk/desk.h"

/* Leaves out the first from requests. */
void page_data_requests(Desk *desk, json_t *view, size_t from);

/* The rest of the owner's home page. */
void page_data_desk(Desk *desk, json_t *view);

/* False if there is no such thread. */
bool page_data_thread(Desk *desk, json_t *view, const char *name);

void page_data_timers(Desk *desk, json_t *view);

/* False if path is not in memory/. from is an earlier view's next, or NULL. */
bool page_data_memory(Desk *desk, json_t *view, const char *path, const char *from);
