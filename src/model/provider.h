/*
 * provider.h - the one table of what differs between providers and families of models.
 */
#pragma once

#include "model/model.h"

typedef enum {
	/* The limit is called max_completion_tokens. Ollama silently ignores that name.
	 */
	QUIRK_COMPLETION_TOKENS = 1 << 0,
	/* It refuses stream_options, and reports usage without. */
	QUIRK_NO_STREAM_OPTIONS = 1 << 1,
	/* Each reply states its own cost. */
	QUIRK_STATES_COST = 1 << 2,
	/* On Chat Completions, nothing is cached without cache_control. */
	QUIRK_CACHE_MARKS = 1 << 3,
	/* On Chat Completions, it takes tools only with its reasoning off. */
	QUIRK_TOOLS_WITHOUT_REASONING = 1 << 4,
	/* Wherever it is served, Responses is the API that works. */
	QUIRK_NEEDS_RESPONSES = 1 << 5,
	/* A step's first call needs a thought signature, or the stand-in for one. */
	QUIRK_THOUGHT_SIGNATURE = 1 << 6,
	/* Every reply needs reasoning_content, if only empty. */
	QUIRK_REASONING_CONTENT = 1 << 7,
	/* A user's message may follow only the assistant's. */
	QUIRK_ALTERNATING_ROLES = 1 << 8,
	/* A call's id has exactly nine letters and digits. */
	QUIRK_SHORT_IDS = 1 << 9,
	/* A call's id is functions.NAME:NUMBER. */
	QUIRK_NUMBERED_IDS = 1 << 10,
	/* Nobody can run it at home, so a server on loopback is a proxy. */
	QUIRK_HOSTED_ONLY = 1 << 11,
} Quirk;

/* A row without a name describes only a family of models. */
struct Provider {
	const char *name;
	const char *url;
	const ModelApi *api;
	const char *key;    /* the secret's usual name; NULL for a server of one's own */
	const char *model;  /* that init chooses */
	const char *family; /* a pattern for the names of its own models */
	unsigned family_quirks; /* of those, wherever they are served */
	unsigned quirks;        /* of its service, with any model */
};

/* In the order in which init looks for their keys. Ends in a row of zeros. */
extern const Provider providers[];

/* Each gives NULL if there is none, or its argument is NULL. */
const Provider *provider_named(const char *name);
const Provider *provider_at(const char *url);
const Provider *provider_of_model(const char *model);

/* The Quirks of a model's family. */
unsigned provider_family_quirks(const char *model);
