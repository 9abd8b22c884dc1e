/*
 * arrivals.h - find the files in a directory that nobody is writing any more.
 *
 * A rename brings a whole file. Any other writer is waited for: the kernel grants
 * a read lease only while no one has the file open for writing. Where it will not
 * say, as for another user's file, the file must have been closed or lain still.
 * On a shared mount it must have been renamed, closed here, or lain still.
 */
#pragma once

#include "sys/watch.h"

typedef struct Arrivals Arrivals;

/* Called, in order of arrival, for a name that it should move out of the directory. */
typedef void Arrived(const char *name, void *data);

/* dir is relative to root and to the watch's base. SIGIO must be ignored. */
Arrivals *arrivals_new(
    Watch *watch, int root, const char *dir, Arrived *arrived, void *data);
void arrivals_free(Arrivals *arrivals);

/* Whether files are about to be announced. One that is held open does not count. */
bool arrivals_are_due(const Arrivals *arrivals);
