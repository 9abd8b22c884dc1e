#include "cli/listing.h"

#include <stdio.h>
#include <unistd.h>

#define TERMINAL_ROWS 500

size_t
listing_limit(void)
{
	return isatty(STDOUT_FILENO) ? TERMINAL_ROWS : 0;
}

void
listing_end(size_t shown, size_t total)
{
	if (shown < total)
		printf("And %zu more. To see all, add '| less'.\n", total - shown);
}
