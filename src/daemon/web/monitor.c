#include "daemon/web/monitor.h"

#include "approvals/pending.h"
#include "state/counter_row.h"
#include "state/overview.h"
#include "web/access.h"
#include "web/metrics.h"

/* The overview judges the health of only the threads that it lists. */
#define THREADS_JUDGED 10

static json_int_t
oldest_request_seconds(const Desk *desk, Time now)
{
	g_autoptr(json_t) oldest = pending_list(desk->root, desk->table, now, NULL, 1);
	const char *id = field_str(json_array_get(oldest, 0), "id");
	g_autoptr(Request) request = id ? request_load(desk->table, id) : NULL;
	return request ? MAX(now - request->created, 0) / G_TIME_SPAN_SECOND : 0;
}

json_t *
monitor_figures(const Desk *desk)
{
	Time now = desk_now(desk);
	json_t *figures =
	    overview_read(desk->root, desk->table, desk->config, now, THREADS_JUDGED);
	json_object_update_new(figures,
	    json_pack("{so sI}", "count", counter_row_all(desk->table),
	        "oldest_request_seconds", oldest_request_seconds(desk, now)));
	return figures;
}

Answer
monitor_metrics(Desk *desk, const Incoming *incoming, json_t *webhooks)
{
	if (!access_allows_metrics(
	        incoming, secrets_get(desk->secrets, METRICS_SECRET, NULL)))
		return access_refuse_metrics();
	g_autoptr(json_t) figures = monitor_figures(desk);
	json_object_set(figures, "webhooks", webhooks);
	return answer_new(200, METRICS_TYPE, metrics_render(figures));
}

Answer
monitor_health(Desk *desk, const Incoming *incoming)
{
	/* Any answer proves that the main loop runs and that the store has not failed. */
	if (!json_object_get(incoming->query, "strict"))
		return answer_text(200, "ok");

	g_autoptr(json_t) overview = overview_read(
	    desk->root, desk->table, desk->config, desk_now(desk), THREADS_JUDGED);
	const json_t *problems = json_object_get(overview, "problems");
	if (!json_array_size(problems))
		return answer_text(200, "ok");
	return answer_text(503, "trouble; see 'nightdesk status'");
}
