/*
 * calendar.h - iCalendar as text: each event's title, time, place and people.
 */
#pragma once

/* NULL if text, which is UTF-8, has no event, task or journal entry. */
char *calendar_to_text(const char *text);
