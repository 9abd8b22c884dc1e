/*
 * skills.h - copy the skills in a folder of someone else's into memory/skills/.
 */
#pragma once

#include "kits/addition.h"

/*
 * Adds each folder at or below dir that has a SKILL.md, without dotfiles and symbolic
 * links. origin goes into its front matter. Returns a description of each skill that
 * was added, for the owner: what it is for, what it needs, and its files. Sets *found
 * to the number that it met.
 */
char *skills_add(Addition *addition, const char *dir, const char *origin, size_t *found);
