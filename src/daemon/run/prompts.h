/*
 * prompts.h - system prompts with their tools, frozen and kept by digest.
 *
 * Many threads share one, so a transcript names spool/prompts/DIGEST.json, which
 * holds {system, tools}, and does not repeat it.
 */
#pragma once

#include "base/thread_settings.h"
#include "daemon/desk/desk.h"
#include "model/model.h"

typedef struct {
	char *digest, *tools_digest;
	char *system;
	Prompt *prompt;
	GBytes *file;
	Time saved;
} CachedPrompt;

/* What a new session would get, and a saved prompt. Valid until the next call. */
const CachedPrompt *prompts_current(
    Desk *desk, bool tainted, const ThreadSettings *settings);
const CachedPrompt *prompts_find(Desk *desk, const char *digest);

/* Writes the prompt's file if it is missing, as part of the caller's transaction. */
void prompts_save(Desk *desk, const char *digest);

/* The digest of the owner's instructions as they are now. */
const char *prompts_instructions_digest(Desk *desk);
