/*
 * fuzz.h - a parser, what must hold of it for any input, and inputs to start from.
 *
 * The same targets serve libFuzzer (guided.c) and the quick tests (seeded.c).
 * A target aborts when a property fails.
 */
#pragma once

#include "base/clock.h"
#include "base/json.h"

/* 2027-01-15, for the parsers that are told the time. */
#define NOW (1800000000 * G_TIME_SPAN_SECOND)

typedef struct {
	const char *name;
	void (*check)(GBytes *input);
	const char *const *seeds; /* with ' for ", and ` for ' */
} Target;

#define SEEDS(...) ((const char *const[]){ __VA_ARGS__, NULL })

extern const Target note_target, time_target, timer_target, tool_target, drop_target,
    request_target, sse_target, anthropic_target, openai_target, responses_target,
    mcp_target, mcp_http_target, proxy_target, webhook_target, telegram_target,
    matrix_target, markdown_target, mail_target, page_target, office_target,
    schema_target, charset_target, log_target, transcript_target;

/* Ends in NULL. */
extern const Target *const targets[];

/* GLib's own way is a trap, which libFuzzer does not catch. */
void abort_on_warnings(void);

GString *seed_text(const char *seed);

/* One change that tends to leave JSON and YAML well formed, but unexpected. */
void mutate(GString *input, const Target *target, GRand *dice);

char *input_text(GBytes *input);

/* Gives the input in pieces of at most step bytes. */
typedef void Feed(void *to, const char *bytes, size_t size);
void input_feed(GBytes *input, size_t step, Feed *feed, void *to);

/* Text that is not UTF-8 would be lost on its way into a record. */
void assert_text(const char *text);

/* A result, or else an error that can be shown. */
void assert_either(bool result, const GError *err);

/* Runs what is due in the main loop. */
void settle(void);
