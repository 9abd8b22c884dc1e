#include "cli/prompt.h"

#include <stdio.h>
#include <unistd.h>

bool
cli_go_ahead(const char *refusal, GError **err)
{
	fflush(stdout);
	if (!isatty(STDIN_FILENO))
		return fail(err, EX_USAGE, "%s; add --yes to do all this", refusal);

	char answer[16] = "";
	fputs("Go ahead? [y/N] ", stderr);
	return (fgets(answer, sizeof answer, stdin) && g_ascii_tolower(*answer) == 'y') ||
	    fail(err, EX_TEMPFAIL, "%s", refusal);
}
