/*
 * error.h - say what failed.
 *
 * A function that can fail returns false or NULL and sets err. Each layer adds
 * what only it knows, with g_prefix_error(); the top reports once. An error's
 * code is the sysexits.h status with which a command would end.
 */
#pragma once

#include <stdbool.h>
#include <sysexits.h>

#include <glib.h>

/* Both return false. fail_errno() appends the system's reason, and keeps errno. */
bool fail(GError **err, int status, const char *format, ...) G_GNUC_PRINTF(3, 4);
bool fail_errno(GError **err, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Whether fail_errno() made err for a file that does not exist. */
bool error_is_missing(const GError *err);

int error_status(const GError *err);

/* One line on stderr, for the top layers: libraries do not log. */
void report(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* The same for a daemon, which must not wait for a reader: if none keeps up, it is lost.
 */
void report_or_drop(const char *format, ...) G_GNUC_PRINTF(1, 2);
