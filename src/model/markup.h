/*
 * markup.h - what a model writes into its text when its server does not parse it.
 *
 * Within Markdown code, a tag is only talked about, and counts for nothing.
 */
#pragma once

#include <stdbool.h>

/*
 * A copy of text without its reasoning; NULL if it is all reasoning that never ends. Many
 * templates write the opening tag into the prompt; may_lack_start allows for that.
 */
char *markup_without_reasoning(const char *text, bool may_lack_start);

/* Whether text holds a tool call in one of the forms that chat templates use. */
bool markup_has_call(const char *text);

/* The tool's name, if all of text is a call in bare JSON; else NULL. The caller's. */
char *markup_bare_call(const char *text);
