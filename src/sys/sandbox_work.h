/*
 * sandbox_work.h - what a confined program sees of work/, as arguments for bubblewrap.
 */
#pragma once

#include <stdbool.h>

#include <glib.h>

typedef enum {
	WORK_NONE,
	WORK_FOLDER, /* only its folder, where it starts */
	WORK_SHARED, /* that, and the rest for reading */
	WORK_COMMON, /* it starts in work/, and writes its folder and the common area */
} WorkAccess;

/* Whatever the access, other lines' private folders are hidden. */
typedef struct {
	WorkAccess access;
	const char *folder; /* its name; may be NULL with WORK_COMMON */
	bool read_only;     /* the folder is, and is left out if it is missing */
	bool private; /* it also sees private kept files, and its own that are aside */
	const char *const
	    *hidden; /* entries of work/, and projects, to leave out; or NULL */
} WorkView;

/* Makes what is missing, and appends the mounts within work/, and the starting folder. */
bool sandbox_work_arguments(
    const char *desk, const WorkView *view, GPtrArray *argv, GError **err);
