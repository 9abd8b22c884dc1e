/*
 * read.h - show the owner's messages as `nightdesk read` does.
 */
#pragma once

#include "cli/cli.h"

/* The names of the unread messages. */
GPtrArray *read_list(const Cli *cli);

/* Prints those that an earlier list lacks, and leaves them unread. Returns how many. */
size_t read_print_new(const Cli *cli, GPtrArray *earlier);
