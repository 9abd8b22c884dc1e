/*
 * heap.h - give freed memory back, so that a sleeping daemon stays small.
 */
#pragma once

#include <malloc.h>

/* Under ASan glibc's heap is never set up, and two threads that trim it race to do so. */
static inline void
heap_trim(void)
{
#ifndef __SANITIZE_ADDRESS__
	malloc_trim(0);
#endif
}
