/*
 * gmime.h - GMime, and a way to release its objects at the end of their scope.
 */
#pragma once

#include <gmime/gmime.h>

#define autounref __attribute__((cleanup(unref_objectp)))

static inline void
unref_objectp(void *object)
{
	g_clear_object((GObject **)object);
}
