/*
 * decide.h - what the commands about requests share.
 *
 *	decide.c            approve, reject and answer
 *	decide_signing.c    decisions that carry an SSH signature
 *	decide_programs.c   the person's own editor and ssh-keygen
 */
#pragma once

#include "approvals/request.h"
#include "cli/cli.h"

/* What a person asks for, from the command line. */
typedef struct {
	Cli *cli;
	Folder to;
	char *reply, *key, *signature;
	gboolean edit, always, trust;
	bool answer;
} Decision;

/* The open request that a person means, or an error that says what became of it. */
Request *decide_find(const Cli *cli, const Table *table, const char *typed, GError **err);

char *decide_read_form(int dir, const char *path, GError **err);

/* The signature that the options give, and the approver whose key it names. */
char *decide_signature(const Decision *decision, const Config *config,
    const Request *request, const char **approver, GError **err);

/* For one who has a copy of the request, and no desk. */
bool decide_sign_copy(const Decision *decision, const char *copy, GError **err);

/* Runs argv, at the terminal, on a private file of text; reads that name plus suffix. */
char *decide_run_on(
    const char *const *argv, const char *text, const char *suffix, GError **err);

/* The text as the person's editor saves it. */
char *decide_edit(const char *text, GError **err);
