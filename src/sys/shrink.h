/*
 * shrink.h - give memory back, so that a sleeping daemon stays small.
 */
#pragma once

/* Call it first. Without it, the free end of a thread's heap is never given back. */
void shrink_prepare(void);

/* What has been freed. */
void shrink_heap(void);

/*
 * The libraries' code and constants, which are mapped again as they are used. Worth
 * doing once: much of it, such as two TLS libraries' set-up, runs only at the start.
 * A debugger's breakpoints go with them.
 */
void shrink_code(void);
