#include "web/metrics.h"

#include "base/version.h"
#include "web/payload.h"

typedef struct {
	const char *name; /* a counter's ends in _total */
	const char *labels;
	const char *path; /* within the figures */
	const char *help; /* NULL for a further series of the one before */
} Metric;

/* clang-format off */
static const Metric metrics[] = {
	{ "paused", "", "paused", "Whether the owner has paused the desk." },
	{ "problems", "", "problems", "Problems that 'nightdesk status' lists." },
	{ "backlog_events", "", "backlog", "Events that are not done." },
	{ "backlog_age_seconds", "", "backlog_seconds", "How long the oldest work that is due has waited." },
	{ "pending_requests", "", "requests", "Requests that wait for a person." },
	{ "pending_request_age_seconds", "", "oldest_request_seconds", "How long the oldest of them has waited." },
	{ "unread_messages", "", "unread", "Messages in outbox/new/." },
	{ "undelivered_messages", "", "undelivered", "Messages in outbox/queue/." },
	{ "dead_letters", "{box=\"inbox\"}", "dead_events", "Files in dead/." },
	{ "dead_letters", "{box=\"outbox\"}", "dead_messages", NULL },
	{ "day_spend_usd", "", "spend.usd", "Spent today, with what calls under way have reserved." },
	{ "day_limit_usd", "", "spend.limit.usd", "What may be spent today." },
	{ "day_tokens", "", "spend.tokens", "Tokens used today." },
	{ "day_limit_tokens", "", "spend.limit.tokens", "Tokens that may be used today." },
	{ "day_runs", "", "spend.runs", "Runs made today." },
	{ "day_limit_runs", "", "spend.limit.runs", "Runs that may be made today." },
	{ "runs_total", "{tainted=\"false\"}", "count.runs_clean", "Runs in which a model answered." },
	{ "runs_total", "{tainted=\"true\"}", "count.runs_tainted", NULL },
	{ "run_failures_total", "", "count.failures", "Runs that failed for good." },
	{ "model_failures_total", "", "count.model_failures", "Model calls that failed." },
	{ "delivery_failures_total", "", "count.delivery_failures", "Tries to deliver a message that failed." },
	{ "dead_events_total", "", "count.dead", "Events and messages that went to dead/." },
	{ "repeated_events_total", "", "count.repeats", "Events dropped because their id was seen before." },
	{ "lease_takeovers_total", "", "count.takeovers", "Runs taken over from a daemon that died." },
	{ "approvals_decided_total", "", "count.approvals_decided", "Requests that a person decided." },
	{ "approval_wait_seconds_total", "", "count.approval_wait_seconds", "How long those had waited." },
	{ "tokens_total", "{kind=\"input\"}", "count.tokens_input", "Tokens to and from models." },
	{ "tokens_total", "{kind=\"output\"}", "count.tokens_output", NULL },
	{ "cached_tokens_total", "", "count.tokens_cached", "Input tokens that were read from a cache." },
	{ "spend_usd_total", "", "count.usd", "What models and tools have cost." },
};
/* clang-format on */

void
metrics_describe(GString *out, const char *name, const char *help)
{
	g_string_append_printf(out, "# HELP nightdesk_%s %s\n# TYPE nightdesk_%s %s\n",
	    name, help, name, g_str_has_suffix(name, "_total") ? "counter" : "gauge");
}

double
metrics_number(const json_t *value)
{
	return json_number_value(value) + (double)json_array_size(value) +
	    json_is_true(value);
}

void
metrics_sample(GString *out, const char *name, const char *labels, double number)
{
	char digits[G_ASCII_DTOSTR_BUF_SIZE];
	g_string_append_printf(out, "nightdesk_%s%s %s\n", name, labels,
	    g_ascii_formatd(digits, sizeof digits, "%.15g", number));
}

static void
add_metric(GString *out, const Metric *metric, double number)
{
	if (metric->help)
		metrics_describe(out, metric->name, metric->help);
	metrics_sample(out, metric->name, metric->labels, number);
}

void
metrics_add(GString *out, const char *path, double number)
{
	for (size_t i = 0; i < G_N_ELEMENTS(metrics); i++)
		if (g_str_equal(metrics[i].path, path))
			add_metric(out, &metrics[i], number);
}

static void
add_threads(GString *out, json_t *states)
{
	metrics_describe(out, "threads", "Threads that have work or wait.");
	const char *state;
	json_t *count;
	json_object_foreach(states, state, count) {
		g_autofree char *labels = g_strdup_printf("{state=\"%s\"}", state);
		metrics_sample(out, "threads", labels, metrics_number(count));
	}
}

static void
add_webhooks(GString *out, json_t *routes)
{
	metrics_describe(out, "webhooks_total",
	    "Deliveries since the daemon started, by the status that they got.");
	const char *route, *status;
	json_t *statuses, *count;
	json_object_foreach(routes, route, statuses)
		json_object_foreach(statuses, status, count) {
			g_autofree char *labels =
			    g_strdup_printf("{route=\"%s\",code=\"%s\"}", route, status);
			metrics_sample(
			    out, "webhooks_total", labels, metrics_number(count));
		}
}

char *
metrics_render(const json_t *figures)
{
	GString *out = g_string_new(NULL);
	metrics_describe(out, "build_info", "The release that is running.");
	metrics_sample(out, "build_info", "{version=\"" VERSION "\"}", 1);
	for (size_t i = 0; i < G_N_ELEMENTS(metrics); i++)
		add_metric(out, &metrics[i],
		    metrics_number(payload_follow(figures, metrics[i].path)));
	add_threads(out, json_object_get(figures, "states"));
	add_webhooks(out, json_object_get(figures, "webhooks"));
	return g_string_free(out, FALSE);
}
