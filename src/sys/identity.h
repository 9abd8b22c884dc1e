/*
 * identity.h - act as the owner of a desk.
 *
 * Root's files would lock the owner out, and the owner's tools must not run as root.
 */
#pragma once

#include <stdbool.h>
#include <sys/stat.h>

typedef struct {
	uid_t uid;
	gid_t gid;
	const char *home; /* NULL without an account; lasts until the next look-up */
} Identity;

Identity identity_of_owner(const struct stat *desk);

/* For good, and with no other group. Does nothing unless we are root. Sets errno. */
bool identity_assume(const Identity *identity);
