/*
 * folders.h - each line of work's folder, and the taint and privacy that it carries.
 *
 *	clean-folder/NAME   true: only clean calls have written there
 *
 * A folder that holds anything and has no such row is tainted, so a lost row errs on the
 * safe side. base/workdir.h says where folders are, and what makes one private.
 */
#pragma once

#include "daemon/tools/call.h"

/* The locks on what programs read and write. */
PathLocks *folders_locks(Desk *desk);

/* A call's time in its folder. It takes the labels of all that happens there meanwhile.
 */
typedef struct {
	Desk *desk;
	char *folder; /* NULL once that was moved aside */
	char *aside;  /* its path there */
	bool tainted, private;
} FolderUse;

/*
 * Makes the call's folder and labels it, in the caller's transaction, before anything
 * is written there. tainted and private are what the call brings beyond its thread's.
 */
FolderUse *folder_use_new(const Call *call, bool tainted, bool private, GError **err);

/* The call has come by private text since it began. */
void folder_use_set_private(FolderUse *use);

void folder_use_free(FolderUse *use);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FolderUse, folder_use_free)

/* For a fresh session: moves the files of a thread's folder aside. */
void folders_start_afresh(Desk *desk, const char *folder);

/* The line that tells the model where it may read and write. */
char *folders_describe(Desk *desk, const Thread *thread);

/* A file or folder in work/ or in a project, as one call may see it. It need not exist.
 */
typedef struct {
	char *path; /* absolute, as the model is to be shown it */
	char *real; /* where it lies; to be opened through no symlink */
	bool tainted, private;
	bool own; /* it is in the call's folder */
	bool writable;
} WorkFile;

/*
 * given is absolute, starts with "work/", or is relative to the call's folder. Fails with
 * EX_USAGE if it is elsewhere, and EX_NOPERM in another line's private folder.
 */
WorkFile *folders_locate(const Call *call, const char *given, GError **err);
void work_file_free(WorkFile *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(WorkFile, work_file_free)

GBytes *work_file_read(const WorkFile *file, size_t limit, GError **err);
