/*
 * markup.h - write HTML in which text stays text.
 *
 * Tags come only from format strings, and from markdown/html.h. Every argument is
 * escaped, and what is invisible in it is spelled out.
 */
#pragma once

#include "base/clock.h"
#include "base/json.h"

typedef struct {
	GString *out;
	GTimeZone *zone;
	Time now;
} Markup;

void markup_add(Markup *html, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* An element of this tag and class that holds text; nothing if text is NULL or blank. */
void markup_text(Markup *html, const char *tag, const char *class, const char *text);

/* The model's Markdown, rendered. */
void markup_markdown(Markup *html, const char *source);

/* For a form's hidden field, by which one that is sent twice counts once. */
char *markup_nonce(void);

/* A small label. tone is "", "good", "warn" or "bad". A state's _ becomes a blank. */
void markup_badge(Markup *html, const char *tone, const char *label);
void markup_state(Markup *html, const char *state);

/* An RFC 3339 time, which may be NULL, as briefly as is clear today. */
void markup_time(Markup *html, const char *before, const char *time);

/* A thread's name, as a link to its timeline. */
void markup_thread(Markup *html, const char *name);

/* A form by which the owner replies to the message of this id. */
void markup_reply_box(Markup *html, const char *thread, const char *id);

/* "$1.25", or "48.2k" for tokens. */
char *markup_amount(double amount, bool dollars);
