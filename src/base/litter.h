/*
 * litter.h - names of what sync programs and editors leave in a folder.
 */
#pragma once

#include <stdbool.h>

/*
 * If a path's last name is that of a sync program's conflict copy, the path of the file
 * that it is a copy of; else NULL.
 */
char *litter_original(const char *path);

/* Whether any name in a path is litter: a draft, a conflict copy, a backup or a cache. */
bool litter_is_in(const char *path);
