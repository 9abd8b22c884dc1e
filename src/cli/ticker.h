/*
 * ticker.h - show a person at a terminal that work goes on.
 *
 * Work that takes under half a second shows nothing, and no work leaves a trace.
 * A thread does the showing, so the work may block. End it before printing.
 */
#pragma once

#include <glib.h>

typedef struct Ticker Ticker;

/* doing is borrowed until the end. NULL if nobody is watching, which is no failure. */
Ticker *ticker_begin(const char *doing);

/* Takes NULL too. */
void ticker_end(Ticker *ticker);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Ticker, ticker_end)
