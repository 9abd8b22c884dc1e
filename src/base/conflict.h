/*
 * conflict.h - the markers that git leaves in a file when it cannot merge it.
 */
#pragma once

/* The line, from 1, on which the first conflict starts; 0 if there is none. */
int conflict_find(const char *text);

/* A copy of text without its conflicts: neither their markers nor either side. */
char *conflict_strip(const char *text);
