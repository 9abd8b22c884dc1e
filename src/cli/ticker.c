#include "cli/ticker.h"

#include <stdio.h>

#include "cli/cli.h"

#define TICK (G_TIME_SPAN_SECOND / 2)
#define ERASE_LINE "\033[K"

struct Ticker {
	const char *doing;
	GAsyncQueue *over; /* gets one item, at the end */
	GThread *thread;
};

/* The cursor waits at the start of the line, so that an error is written over it. */
static void *
show(void *data)
{
	const Ticker *ticker = data;
	int ticks = 0;
	while (!g_async_queue_timeout_pop(ticker->over, TICK)) {
		ticks++;
		if (cli_is_watched())
			fprintf(stderr, "  %s... %ds" ERASE_LINE "\r", ticker->doing,
			    (int)(ticks * TICK / G_TIME_SPAN_SECOND));
	}
	if (ticks && cli_is_watched())
		fputs(ERASE_LINE, stderr);
	return NULL;
}

Ticker *
ticker_begin(const char *doing)
{
	if (!cli_is_watched() || g_strcmp0(g_getenv("TERM"), "dumb") == 0)
		return NULL;
	Ticker *ticker = g_new(Ticker, 1);
	*ticker = (Ticker){ .doing = doing, .over = g_async_queue_new() };
	ticker->thread = g_thread_new("ticker", show, ticker);
	return ticker;
}

void
ticker_end(Ticker *ticker)
{
	if (!ticker)
		return;
	g_async_queue_push(ticker->over, ticker);
	g_thread_join(ticker->thread);
	g_async_queue_unref(ticker->over);
	g_free(ticker);
}
