#include "base/error.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"

static GQuark
domain(void)
{
	return g_quark_from_static_string("nightdesk");
}

bool
fail(GError **err, int status, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	g_autofree char *text = g_strdup_vprintf(format, args);
	va_end(args);

	/* The message may quote half a character, and records must be UTF-8. */
	g_autofree char *valid = g_utf8_make_valid(text, -1);
	g_set_error_literal(err, domain(), status, valid);
	return false;
}

bool
fail_errno(GError **err, const char *format, ...)
{
	int cause = errno;
	va_list args;
	va_start(args, format);
	char *what = g_strdup_vprintf(format, args);
	va_end(args);

	int status = cause == ENOENT             ? EX_NOINPUT
	    : cause == EACCES                    ? EX_NOPERM
	    : cause == EMFILE || cause == ENFILE ? EX_OSERR
	                                         : EX_IOERR;
	g_set_error(err, domain(), status, "%s: %s", what, g_strerror(cause));
	g_free(what);
	errno = cause;
	return false;
}

bool
error_is_missing(const GError *err)
{
	return g_error_matches(err, domain(), EX_NOINPUT);
}

int
error_status(const GError *err)
{
	if (err->domain == G_OPTION_ERROR)
		return EX_USAGE;
	return err->domain == domain() ? err->code : EX_IOERR;
}

G_GNUC_PRINTF(1, 0)
static char *
format_line(const char *format, va_list args)
{
	g_autofree char *text = g_strdup_vprintf(format, args);
	g_autofree char *plain = text_plain(text);
	return g_strconcat("nightdesk: ", plain, "\n", NULL);
}

void
report(const char *format, ...)
{
	va_list args;
	va_start(args, format);
	g_autofree char *line = format_line(format, args);
	va_end(args);
	fputs(line, stderr);
}

/* A pipe that polls as writable takes PIPE_BUF bytes without blocking. */
void
report_or_drop(const char *format, ...)
{
	va_list args;
	va_start(args, format);
	g_autofree char *line = format_line(format, args);
	va_end(args);

	struct pollfd out = { .fd = STDERR_FILENO, .events = POLLOUT };
	for (const char *rest = line; *rest && poll(&out, 1, 0) > 0;) {
		ssize_t put = write(STDERR_FILENO, rest, strnlen(rest, PIPE_BUF));
		if (put <= 0)
			return;
		rest += put;
	}
}
