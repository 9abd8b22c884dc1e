/*
 * add_skills.h - `nightdesk add` of a folder or a git URL: install the skills in it.
 */
#pragma once

#include "cli/cli.h"

/* Whether an operand is a path or a URL, and so not a kit's name. */
bool add_skills_takes(const char *source);

/* Shows what the skills hold and, unless agreed already, asks before it adds them. */
bool add_skills(Cli *cli, const char *source, bool agreed, GError **err);
