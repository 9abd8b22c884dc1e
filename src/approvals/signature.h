/*
 * signature.h - tell which key an SSH signature claims to be from.
 *
 * Whether it is, only ssh-keygen says. A key is "TYPE BASE64", in one spelling.
 */
#pragma once

#include <glib.h>

#define SIGNATURE_LIMIT (16 * 1024)

/* What a signature on a request's file means; and git's own, on a commit. */
#define NAMESPACE_APPROVE "nightdesk-approve"
#define NAMESPACE_REJECT "nightdesk-reject"
#define NAMESPACE_GIT "git"

/* The key in the line of a .pub file, or NULL. */
char *signature_read_key(const char *line);

/* The key in an armored signature, or NULL if it is not an SSH signature. */
char *signature_key(const char *armored);
