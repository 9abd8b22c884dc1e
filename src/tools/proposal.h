/*
 * proposal.h - a tool that the agent wrote, read from its folder for the owner to judge.
 *
 * The files are read once, so the text that is shown and the files that are installed
 * cannot differ.
 */
#pragma once

#include "tools/tool.h"

typedef struct {
	Tool *tool;    /* as it would be in tools/ */
	json_t *files; /* {relative path: text}, sorted */
} Proposal;

/*
 * Reads folder, a real path, whose last part is the tool's name. Fails if it holds what
 * cannot be shown whole, or declares what only the owner may. Errors are for the model.
 */
Proposal *proposal_read(const char *desk, const char *folder, GError **err);
void proposal_free(Proposal *proposal);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Proposal, proposal_free)

/* Its hosts, secrets and paths, and then every line of every file. */
char *proposal_describe(const Proposal *proposal);
