/*
 * fault.h - what a model server's error means for us.
 *
 * Servers agree on little: statuses are reused, codes are often missing, and
 * errors arrive inside a 200. Codes decide where there are any, then wording,
 * then the status.
 */
#pragma once

#include "model/model.h"

/* The error within a body or an event, or NULL if it reports none. */
const json_t *fault_find(const json_t *body);

/* Its words, or NULL. */
char *fault_message(const json_t *error);

typedef struct {
	ModelStatus status;
	const char *remedy; /* for the owner, or NULL */
	char *tool;         /* the caller's. These three are as in ModelResult. */
	gint64 room, window;
} Fault;

/* error may be NULL. request is the body that was sent. */
Fault fault_read(long http_status, const json_t *error, GBytes *request);

/* What a stop reason, in any API's words, means. Sets *words unless it is OK or REFUSED.
 */
ModelStatus fault_of_stop(const char *reason, const char **words);
