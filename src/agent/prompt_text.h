/*
 * prompt_text.h - what the daemon says to the model.
 *
 * Returned strings are the caller's.
 */
#pragma once

#include "base/event.h"

char *prompt_text_system(const char *instructions, const char *indexes);

/* Events as the model reads them. Those with the same body are counted, not repeated. */
char *prompt_text_events(const Event *events, size_t count, GTimeZone *zone);

/* Outside content, in a fence that it cannot close. */
void prompt_text_append_data(GString *out, const char *data);

/* The lines of now that neither text has, but for headings. */
char *prompt_text_new_lines(const char *now, const char *known, const char *also_known);
