/*
 * subjects.h - which notes have which subject, among all that the desk has.
 *
 * A row only says where to look: each answer is checked against the note itself.
 */
#pragma once

#include "daemon/desk/desk.h"

/* Records the subject of the note at path, if these bytes give it one. */
void subjects_put(Desk *desk, const char *path, GBytes *bytes);

/* The paths of a few valid notes with this subject, in any letter case. */
json_t *subjects_find(Desk *desk, const char *subject);
