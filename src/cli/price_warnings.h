/*
 * price_warnings.h - which of the desk's models are booked at a guessed price.
 */
#pragma once

#include "cli/cli.h"

/* "PROBLEM; REMEDY" for each, the one for embeddings included. config may be NULL. */
json_t *cli_price_warnings(const Cli *cli, Config *config);
