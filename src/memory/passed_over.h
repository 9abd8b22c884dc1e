/*
 * passed_over.h - why a file in memory/ is not read as its owner may expect.
 */
#pragma once

#include <sys/stat.h>

#define NOT_A_SKILL "it is no skill; a skill is memory/skills/NAME/SKILL.md"

/*
 * A constant, for the owner; or NULL if nothing is amiss. Dotfiles, editors' drafts and
 * images are passed over in silence. status is from lstat(). Safe on any thread.
 */
const char *passed_over_why(const char *path, const struct stat *status);
