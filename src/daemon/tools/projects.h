/*
 * projects.h - keep the projects that commands are writing under guard.
 *
 *	project/PATH   {path, guard}, from before a command writes until the sweep
 *
 * A project's guard is made when its first user comes, and lasts until the last has gone.
 * So a command cannot have what it made taken for the owner's. See tools/project.h.
 */
#pragma once

#include "daemon/desk/desk.h"

typedef struct ProjectUse ProjectUse;
typedef void ProjectsDone(void *data);

/*
 * Puts projects under guard for a thread. done is called later, in the transaction
 * that stores the guards.
 */
ProjectUse *project_use_new(
    Desk *desk, const char *thread, const json_t *paths, ProjectsDone *done, void *data);

/* No callback is called after this. */
void project_use_free(ProjectUse *use);

/* For a command that starts now: {write, pinned, read_only}, each a list of paths. */
json_t *project_use_mounts(ProjectUse *use);

/* Sweeps, and tells the owner of what it disables. Set last once the command has ended.
 */
void project_use_sweep(ProjectUse *use, bool last, ProjectsDone *done, void *data);

/* Appends lines for the model on projects that could not be guarded, and what was
 * disabled. */
void project_use_remark(const ProjectUse *use, GString *out);
