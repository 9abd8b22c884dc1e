/*
 * message_text.h - a message as the commands print it. Returned strings are the caller's.
 */
#pragma once

#include "base/message.h"
#include "cli/cli.h"

/* The message that a transcript's record tells of. It borrows from the record. */
Message message_text_from_record(const json_t *record);

/* At a terminal the model's Markdown is rendered. A pipe gets the text as it was written.
 */
char *message_text_body(const Message *message);

/* The daemon's lines under it, each with its end: its files, and what the daemon saw. */
char *message_text_footer(const Cli *cli, const Message *message);
