/*
 * access.h - what a call's program may see and write, and what its outcome then carries.
 *
 *	access_lock() --held--> access_begin() --> access_guard() --> the program
 *	    --> access_sweep() --> access_label() --> access_free()
 */
#pragma once

#include "daemon/tools/folders.h"
#include "daemon/tools/private_files.h"
#include "daemon/tools/shell_exec.h"

/* Gives the call a lock on all that the tool could write, unless it has one. */
void access_lock(Call *call, const Tool *tool);

/* For one program of the call, such as "preview". */
PrivateUse *access_private_use(const Call *call, const Tool *tool, const char *program);

typedef struct Access Access;
typedef void AccessDone(void *data);

/* Readies the call's folder, in the caller's transaction. */
Access *access_begin(const Call *call, const Tool *tool, GError **err);

/* No callback is called after this. */
void access_free(Access *access);

/* What its programs see of work/. It borrows from both. */
WorkView access_view(const Access *access, const Call *call);

/* Puts the projects that it may write under guard. done may be called at once. */
void access_guard(Access *access, AccessDone *done, void *data);

/* Starts a call of the shell, with what it may see. command has the rest. */
Child *access_start_shell(Access *access, const Call *call, ShellCommand command);

/* The real paths of the projects that a command may write, and of its folder. */
GStrv access_writable(const Access *access);

/* Whether access_sweep() has anything to do once the program has ended. */
bool access_needs_sweep(const Access *access);

/*
 * Sweeps a command's projects. Set last once it has ended: what it wrote is then made
 * durable too. done may be called at once.
 */
void access_sweep(Access *access, bool last, AccessDone *done, void *data);

/* Lines for the model about its projects, each after a newline; "" if there are none. */
char *access_remarks(const Access *access);

/* Whether it could read anything private so far. If so, its folder is private too. */
bool access_is_private(Access *access);

/*
 * Sets the outcome's labels and its seen, which lasts as long as access. The program may
 * go on writing for longer.
 */
void access_label(Access *access, Outcome *outcome, GTimeSpan longer);

/*
 * [[start, end]], as file_times.h has them: when programs of this session could write
 * projects or, if not projects, the common area.
 */
json_t *access_write_times(const Thread *thread, bool projects);
