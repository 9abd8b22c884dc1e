/*
 * snapshot.h - the state of the files that a call relies on, and the agent could change.
 *
 * A name (see names.h) stands for what a program would reach by it: links are followed,
 * folders are entered. A file that appears later makes the snapshot differ too.
 *
 * Taking one only reads, and may be slow, so it is for a thread of its own.
 */
#pragma once

#include "base/json.h"

/* Everything is borrowed, and all but desk and args may be left out. */
typedef struct {
	const char *desk; /* absolute */
	const json_t *args;
	const char
	    *folder;    /* the name of the call's own, in which names are looked up too */
	bool in_folder; /* and only there, since the call starts there */
	bool whole_folder; /* all of it counts, named or not */
	bool commands;     /* the arguments may be command lines */
	/* Real paths beside work/ that the agent can write, ending in NULL. */
	const char *const *projects;
	/* The same, but only a file that is named there counts, and is not shown. */
	const char *const *elsewhere;
	/* What else counts: these paths, and the common area's entries changed at these
	 * times. */
	const json_t *written, *write_times;
	const json_t *project_times; /* and the projects changed at these */
	const int *cancelled; /* atomic: once it is set, the snapshot is cut short */
} SnapshotSpec;

typedef struct {
	json_t *files;   /* {path: digest}; a path in work/ is relative to the desk */
	json_t *texts;   /* {path: text} of the small files that are named */
	json_t *written; /* the paths that count by written and write_times */
	json_t *reached; /* absolute paths, which cover all that it looked at */
	bool private;    /* some of that is private */
} Snapshot;

/* Fails only if there are too many files. */
Snapshot *snapshot_take(const SnapshotSpec *spec, GError **err);
void snapshot_free(Snapshot *snapshot);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Snapshot, snapshot_free)
