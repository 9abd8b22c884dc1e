/*
 * skill_programs.h - the programs that a skill needs, as far as its files tell.
 *
 * Those are its scripts' interpreters, the commands in its shell scripts and in the shell
 * blocks of its SKILL.md, and what its front matter lists as "bins" or allows for Bash.
 */
#pragma once

#include "base/json.h"

/* Names, or absolute paths. A shell's own words are among them. folder is a path in root.
 */
json_t *skill_programs(int root, const char *folder);
