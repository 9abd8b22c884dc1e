/*
 * command.h - the list of commands, and getting from main() to one.
 */
#pragma once

#include "cli/cli.h"

struct Command {
	const char *name;
	const char *operands;
	const char *summary;
	const char *example;
};

/* What one program can run. */
typedef struct {
	const char *name;
	CommandRun *run;
} Runner;

/* All of main(). A command that has no runner here is handed to nightdeskd. */
int command_main(int argc, char **argv, const Runner *runners);
