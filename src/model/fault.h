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
const char *fault_message(const json_t *error);

/* error may be NULL. media says whether the request had any. */
ModelStatus fault_status(long http_status, const json_t *error, bool media);
