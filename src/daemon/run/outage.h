/*
 * outage.h - try a timer's work again later, when a source that it needs is down.
 *
 * The retry is a wait of the thread, so it survives a restart and keeps the run's debt.
 * cause names the source, as for messages_notice().
 */
#pragma once

#include "daemon/tools/call.h"

/* A call has found its source down. Returns what to tell the model about a later try. */
char *outage_begin(const Call *call, const char *cause);

/* A call has reached the source: the owner may hear of its next outage, and no retry is
 * due. */
void outage_end(const Call *call, const char *cause);
