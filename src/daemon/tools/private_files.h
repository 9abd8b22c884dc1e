/*
 * private_files.h - what private programs write beyond their folder stays private.
 *
 *	private-write/ID    {roots, since, keeper}, from before such a program starts
 *	                    until its roots have been searched for changes
 *	private-file/PATH   {path, keepers}: an entry of a root in which one was found
 *
 * A root is the common area, a project, or a path that a tool may write. Programs look
 * for files there by their paths, so these cannot move out of sight as a folder does.
 * Instead there is one rule: a program that could read one is private too. What it has
 * not asked for is hidden from it where that is possible, so that it need not be.
 */
#pragma once

#include "daemon/desk/desk.h"
#include "tools/tool.h"

/* Everything is borrowed. */
typedef struct {
	const Tool *tool;
	const char *program; /* of the tool, or NULL */
	const char *text;    /* its command or arguments, which ask for files by name */
	const char *keeper;  /* it gets back what was written under this name; or NULL */
	bool private;        /* it is, whatever it reads */
} PrivateReader;

/* The time of one program that sees more than a folder. */
typedef struct PrivateUse PrivateUse;

/* The keeper defaults to the tool or its server, but the shell has none. */
PrivateUse *private_use_new(Desk *desk, const PrivateReader *reader);

/* Call this once the program has ended: what it wrote is then labelled. */
void private_use_free(PrivateUse *use);

bool private_use_is_private(const PrivateUse *use);

/* The projects, and the entries of work/, that its sandbox must leave out. */
const char *const *private_use_hidden(const PrivateUse *use);

/*
 * Call this before the program starts, in a transaction. It may write projects or, if
 * that is NULL, the common area and its tool's paths.
 */
void private_use_begin(PrivateUse *use, const json_t *projects);

/* It has come by private text in some other way. */
void private_use_set_private(PrivateUse *use);

/* Takes in what others have written since it began. Returns whether it is private. */
bool private_use_update(PrivateUse *use);

/* Whether path, which is absolute and real, is private or holds something that is. */
bool private_files_at(Desk *desk, const char *path);

/* The order of `nightdesk confirm`: takes the label from all that is in its path. */
void private_files_confirm(Desk *desk, const json_t *order);
