/*
 * shrink.h - give memory back, so that a sleeping daemon stays small.
 */
#pragma once

/* Fixes malloc's thresholds, so that a thread's heap shrinks too. Call it first. */
void shrink_prepare(void);

/* Returns the heap's free pages to the kernel. */
void shrink_heap(void);
