/*
 * monitor.h - /metrics and /healthz.
 *
 * A port that takes webhooks is often public. So strangers learn only whether the
 * desk is well, and neither of these shows anyone a word of its work.
 */
#pragma once

#include "daemon/desk/desk.h"
#include "web/incoming.h"

/* What web/metrics.h takes, but for the webhooks. */
json_t *monitor_figures(const Desk *desk);

/* webhooks is what webhooks_tally() gives. */
Answer monitor_metrics(Desk *desk, const Incoming *incoming, json_t *webhooks);

Answer monitor_health(Desk *desk, const Incoming *incoming);
