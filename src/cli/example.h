/*
 * example.h - the example desks, which lie beside the program.
 *
 * An example is files that init lays down in place of the skeleton's. The lines
 * in them that an owner has to change carry a mark.
 *
 * Returned pointers are the caller's.
 */
#pragma once

#include <glib.h>

/* The example's folder. The error lists those that there are. */
char *example_find(const char *name, GError **err);

/* Prints its marked lines, as grep -n would, and where its guide is. */
void example_introduce(const char *folder);
