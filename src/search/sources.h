/*
 * sources.h - what is searched, and how: the config's knowledge: and embeddings:.
 *
 * It keeps no pointer into the config, so a worker thread may hold it.
 */
#pragma once

#include "base/config.h"
#include "base/layout.h"
#include "base/secrets.h"

/* As bits, so that a set of them is one number. A thread's chunk may have several. */
typedef enum {
	SOURCE_NOTE = 1,
	SOURCE_KNOWLEDGE = 2,
	SOURCE_PRIVATE = 4,
	SOURCE_THREAD = 8,
	SOURCE_EXCERPT = 16, /* as in Chunk */
} SourceKind;

typedef struct {
	int root;
	char *path;     /* of the desk */
	char *real;     /* the same, without symlinks */
	char **roots;   /* memory/, the transcripts, then the folders */
	char **folders; /* of knowledge: absolute, and none within another */
	GTimeZone *zone;
	char *zone_name;      /* as configured, or "" */
	json_t *secret_names; /* that the config mentions */
	json_t *converters;   /* the section convert:, or NULL */
	json_t *embeddings;   /* that section, or NULL */
	int embedded;         /* the kinds that its endpoint may see */
} Sources;

bool sources_check(Config *config, GError **err);

/* From a checked config, of the desk that is open as root, and is at path. */
Sources *sources_new(const Config *config, int root, const char *path);

/* Whether a folder of knowledge has led back into the desk, secrets and all. */
bool sources_lead_home(const Sources *sources, const char *path);

Sources *sources_ref(Sources *sources);
void sources_unref(Sources *sources);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sources, sources_unref)

/* The desk's secrets as they are now, with those that it takes from the environment. */
Secrets *sources_secrets(const Sources *sources);

SourceKind source_kind(const char *path);
