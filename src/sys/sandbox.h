/*
 * sandbox.h - what a confined program sees, as arguments for bubblewrap.
 *
 * It sees the system's programs, a small /tmp of its own and what is listed
 * here, each at its real path. It has no network and no other processes.
 * Whatever is listed, the desk is an empty, read-only folder but for its view of
 * work/ and those parts of memory/, timers/ and tools/ that are listed by name. A program
 * that sees any of work/ also sees the skills, where the model is told that they are.
 */
#pragma once

#include <stdbool.h>

#include "sys/sandbox_work.h"

#define SKILLS_DIR "memory/skills"
#define SKILLS_MOUNT "/memories/skills"

/* What a tool gets unless it says otherwise. */
#define SANDBOX_MEMORY ((size_t)2 << 30)

/* Everything is borrowed, and may be left out. */
typedef struct {
	const char *desk; /* absolute */
	WorkView work;
	/* Absolute, from "~", or relative to the desk; ending in NULL. All must exist. */
	const char *const *read;
	const char *const *write;
	/* Real paths within those: folders that cannot be renamed, and what cannot be
	 * changed. */
	const char *const *pinned;
	const char *const *guarded;
	const char *const *hidden_skills; /* folders in skills/ */
	const char *own; /* the program's own file or folder, if it is not the system's */
	size_t memory;   /* each process's bytes of data; unlimited if 0 */
	bool tls;        /* it sees the system's CA certificates */
	const char *ca_bundle; /* and this file of them */
} Sandbox;

/* A path as it may be listed, made absolute. */
char *sandbox_expand(const char *desk, const char *path);

/* The same with its symlinks resolved; NULL if there is no such file. */
char *sandbox_resolve(const char *desk, const char *path);

/* Whether the desk's rules let this path be listed. It need not exist yet. */
bool sandbox_check_path(const char *desk, const char *path, bool write, GError **err);

bool sandbox_is_available(GError **err);

/* Appends bubblewrap and its options to argv, which owns its strings. */
bool sandbox_arguments(
    const Sandbox *sandbox, const char *shim, GPtrArray *argv, GError **err);
