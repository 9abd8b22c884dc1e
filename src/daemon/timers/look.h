/*
 * look.h - one look at the pages and feeds of a timer's watch:.
 *
 * A look stores nothing until look_commit(). That goes in the transaction which accepts
 * the event with its news, so each change is reported once, whenever the daemon dies.
 */
#pragma once

#include "daemon/desk/desk.h"

typedef struct Look Look;

typedef struct {
	char *news;    /* outside content; NULL if nothing has changed */
	json_t *links; /* the URLs in it, as if from fetched pages */
	char *errors;  /* why sources could not be read, or NULL */
} Findings;

/* Called once, never from within look_start(). It may free the look. */
typedef void Looked(const Findings *findings, void *data);

/* fields are the timer's. With first, only the URLs that are new to it are fetched. */
Look *look_start(Desk *desk, const char *name, const json_t *fields, bool first,
    Looked *done, void *data);

/* Stores what was seen, but news only if reported. Tells of sources that are down. */
void look_commit(Look *look, bool reported);

/* Cancels what is under way. */
void look_free(Look *look);
