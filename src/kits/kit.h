/*
 * kit.h - the kits, which lie beside the program.
 *
 * A kit is a folder laid out like a desk. Three of its files are not laid down:
 *
 *	kit.md   what it is for; "example: true" if init can start from it
 *	setup    optional: takes options, asks for the rest, and tries the service
 *	start    optional: runs once the files are in, for what is outside the desk
 *
 * setup changes nothing in the desk. It prints {files: {PATH: TEXT or null}, say: TEXT}:
 * the files that it has filled in, added or dropped, and what to tell the owner.
 *
 * Returned pointers are the caller's.
 */
#pragma once

#include "kits/addition.h"

/* [{name, folder, about, example}], by name. */
json_t *kit_list(void);

/* One of those. The error lists them. */
json_t *kit_find(const char *name, bool example, GError **err);

/* The files that it lays down, relative to its folder. */
GPtrArray *kit_paths(const char *folder);

bool kit_has_setup(const char *folder);

/* Runs setup in the desk, at our terminal. NULL with a *status means that it has said
 * why. */
json_t *kit_set_up(
    const char *folder, const char *desk, GStrv options, int *status, GError **err);

/* Runs start, if there is one. It reports its own failures. */
void kit_start(const char *folder, const char *desk);

/* Fails if the desk has a tool or a timer of the same name. */
bool kit_check_room(const Addition *addition, const char *folder, GError **err);

/* Adds its files, or setup's in their place. The config and the instructions are
 * extended. */
bool kit_add(Addition *addition, const char *folder, json_t *files, GError **err);
