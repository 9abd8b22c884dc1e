/*
 * project.h - guard the files of a project that run as the owner without a deliberate
 * command: git's hooks and config, .envrc, and editors' tasks.
 *
 * Those that exist are mounted read-only, and the folders above them are pinned, as
 * mount points, so that they cannot be renamed. A mount cannot keep a new one from being
 * made, so a sweep finds those and renames them to NAME.disabled.
 *
 * A guard is JSON, so that it can be stored for a sweep after a crash:
 *
 *	read_only, pinned   absolute paths to mount
 *	links               {path: target} of guarded symlinks, which cannot be mounted
 *	absent              paths that git's config names as code, and that do not exist
 *
 * Scans and sweeps walk the whole project, so they are for a thread of their own.
 */
#pragma once

#include "base/json.h"

/* The real paths of the folders listed in sandbox.write, but for those within another. */
GStrv project_paths(const char *desk, const json_t *listed, GError **err);

/* The guard for a project as it is now. */
json_t *project_scan(const char *project, GError **err);

/* Disables what has appeared since guard was made, and adds its paths to disabled. */
void project_sweep(const char *project, const json_t *guard, json_t *disabled);

/* Adds a project to mounts, which has the lists "write", "pinned" and "read_only". */
void project_add_mounts(json_t *mounts, const char *project, const json_t *guard);
