/*
 * decide.h - what the commands about requests share.
 */
#pragma once

#include "approvals/request.h"
#include "cli/cli.h"

/* The open request that a person means, or an error that says what became of it. */
Request *decide_find(const Cli *cli, const Table *table, const char *typed, GError **err);

/*
 * These two run the person's own programs, with their terminal and their agent.
 * The first returns an armored signature, the second the text as it was saved.
 */
char *decide_sign(const char *text, const char *key, const char *namespace, GError **err);
char *decide_edit(const char *text, GError **err);
