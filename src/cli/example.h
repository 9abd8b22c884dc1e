/*
 * example.h - a kit that is laid down as it is, with no setup.
 *
 * The lines in it that an owner has to change carry a mark.
 */
#pragma once

/* Prints those lines of the desk at root, as grep -n would, and where the guide is. */
void example_introduce(const char *folder, int root);
