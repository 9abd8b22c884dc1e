#include "sys/shrink.h"

#include <malloc.h>

/* A thread's heap is trimmed only by free(), whose threshold grows unless it is fixed. */
void
shrink_prepare(void)
{
	mallopt(M_TRIM_THRESHOLD, 512 * 1024);
	mallopt(M_MMAP_THRESHOLD, 1024 * 1024);
	/* Fast bins put off the merging of what JSON frees, at a higher cost. */
	mallopt(M_MXFAST, 0);
}

/* Under ASan glibc's heap is never set up, and two threads that trim it race to do so. */
void
shrink_heap(void)
{
#ifndef __SANITIZE_ADDRESS__
	malloc_trim(0);
#endif
}
