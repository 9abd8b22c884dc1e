/*
 * thread_settings.h - the terms on which a thread works: who pays, and what it may use.
 *
 * They come from a timer, a source or the thread that started it, never from an event's
 * file. They are stored as "settings" in events, transcripts and requests, and as
 * "inherited" in the agent's timers.
 */
#pragma once

#include "base/json.h"

/* Every member may be left out. All is borrowed, except in a thread_settings_copy(). */
typedef struct {
	const char *timer;  /* whose daily budget pays */
	const char *source; /* the webhook or mailbox that pays, if no timer does */
	const char *parent; /* the thread to which it reports */
	const char *root;   /* with a parent: the topmost, whose limit it shares */
	const char *origin; /* the thread whose quota of timers and sub-tasks it uses */
	gint64 depth;       /* of sub-tasks within sub-tasks */
	bool review;        /* it is a nightly review */
	const char *model;
	json_t *tools;  /* the names of the only tools that it has */
	json_t *limits; /* as LIMITS_SCHEMA has them */

	json_t *storage; /* of a copy: what its members point into */
} ThreadSettings;

/* The settings borrow from json, which may be NULL. */
ThreadSettings thread_settings_from_json(const json_t *json);

/* NULL if settings is NULL, or nothing is set. */
json_t *thread_settings_to_json(const ThreadSettings *settings);

/* Never NULL, though settings may be. */
ThreadSettings *thread_settings_copy(const ThreadSettings *settings);
void thread_settings_free(ThreadSettings *settings);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ThreadSettings, thread_settings_free)

bool thread_settings_are_empty(const ThreadSettings *settings);
bool thread_settings_equal(const ThreadSettings *a, const ThreadSettings *b);
