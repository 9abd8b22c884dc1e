/*
 * private_files.h - the files that private calls wrote in the common area and in
 *projects.
 *
 *	private-file/DIGEST   {path, project, tool}
 *
 * Unlike a folder, such a file cannot be moved out of sight: programs look for it by its
 * path. So it is labelled where it lies, for as long as that path is a file.
 */
#pragma once

#include "daemon/tools/call.h"

/* A search, off the main loop, for the files that a call has written. */
typedef struct PrivateScan PrivateScan;

/*
 * Labels what has changed since then in the projects or, if there are none, in the common
 * area. tool, which may be NULL, is taken to read these files whenever it runs.
 */
PrivateScan *private_scan_start(Desk *desk, const json_t *projects, const char *tool,
    gint64 since, void (*done)(void *data), void *data);

/* done is not called after this, and may itself call it. */
void private_scan_free(PrivateScan *scan);

bool private_files_have(Desk *desk, const char *path);

/* Whether the call's arguments name one, or its tool reads one. */
bool private_files_used_by(const Call *call);

/* The paths of those in the common area. */
GStrv private_files_in_common(Desk *desk);
