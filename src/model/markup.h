/*
 * markup.h - what a model writes into its text when its server does not parse it.
 *
 * Within Markdown code, a tag is only talked about, and counts for nothing.
 */
#pragma once

#include <stdbool.h>

/* The part of text after its reasoning; NULL if that begins and never ends. */
const char *markup_skip_reasoning(const char *text);

/* Whether text holds a tool call in one of the forms that chat templates use. */
bool markup_has_call(const char *text);

/* The tool's name, if all of text is a call in bare JSON; else NULL. The caller's. */
char *markup_bare_call(const char *text);
