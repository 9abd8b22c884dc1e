#include "fleet/figures.h"

#include "web/metrics.h"
#include "web/payload.h"

#define LARGEST 1e13

/* Named as in a desk's own metrics, so that the same alerts serve. */
static const char *const paths[FIGURE_COUNT] = { "paused", "problems", "backlog",
	"requests", "undelivered", "dead_events", "dead_messages", "count.runs_clean",
	"count.runs_tainted", "count.failures", "count.takeovers", "count.tokens_input",
	"count.tokens_output", "count.usd" };

Figures
figures_read(const json_t *reported)
{
	Figures figures;
	for (int i = 0; i < FIGURE_COUNT; i++) {
		double value = metrics_number(payload_follow(reported, paths[i]));
		figures.values[i] = value > 0 && value < LARGEST ? value : 0;
	}
	return figures;
}

void
figures_add(Figures *sum, const Figures *more)
{
	for (int i = 0; i < FIGURE_COUNT; i++)
		sum->values[i] += more->values[i];
}

void
figures_render(const Figures *figures, GString *out)
{
	for (int i = 0; i < FIGURE_COUNT; i++)
		metrics_add(out, paths[i], figures->values[i]);
}
