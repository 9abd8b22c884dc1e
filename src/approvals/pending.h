/*
 * pending.h - the requests that wait for a person, for whoever only reads.
 *
 * One whose file has left pending/ is decided, even if the daemon is down and
 * does not know yet; so is one that is past its expiry.
 */
#pragma once

#include "approvals/request.h"

/* Oldest first, the first limit of them; 0 is all. */
GPtrArray *pending_ids(int root, const Table *table, Time now, size_t limit);

/*
 * The same requests, each as
 *
 *	{id, kind, thread, tool, risk, summary, why, reason, args, arguments, preview,
 *	 changed, texts: {PATH: TEXT}, tainted, private, always, trust, created, expires,
 *	 needs, votes: [NAME], path}
 *
 * kind is call, question or limit. arguments is args as a person reads them.
 * changed is why it is asked again, and texts has the small files that it names.
 * always is whether --always is offered, and trust what --trust would trust.
 * Times are RFC 3339. What a request does not have is left out.
 */
json_t *pending_list(
    int root, const Table *table, Time now, GTimeZone *zone, size_t limit);

/* One entry of that list. */
json_t *pending_describe(const Request *request, GTimeZone *zone);
const char *pending_kind(const Request *request);

size_t pending_count(int root, const Table *table, Time now);
