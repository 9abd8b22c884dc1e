/*
 * tool.h - what tools/NAME/ declares.
 *
 * A Tool does not change once it is loaded: an edit makes a new one, and a call
 * under way keeps its reference to the old.
 */
#pragma once

#include "base/clock.h"
#include "base/json.h"
#include "base/risk.h"

#define TOOLS_DIR "tools"

typedef struct {
	char *name;
	char *desk, *dir; /* absolute */
	char *text;       /* of its tool.md */
	char *description;
	json_t *front;      /* checked */
	json_t *parameters; /* the schema of an object */
	json_t *mcp;        /* in front: the server that stands in for run; or NULL */
	GPtrArray *hosts;   /* of Host */
	GStrv read, write;
	Risk risk;
	GTimeSpan timeout;
	double cost; /* USD a call */
	size_t memory;
	bool idempotent;
	bool unconfined;
	bool networked;
	bool private_requests; /* they leave only a stub in git */
	bool allows_taint;     /* a tainted thread may use its network unasked */
	bool
	    links; /* it returns public addresses, which count like the links in a page */
} Tool;

/* Whether every model API takes this as a tool's name. */
bool tool_check_name(const char *name, GError **err);

/* From the text of a tool.md; it looks at no file. Errors name file and line. */
Tool *tool_parse(const char *desk, const char *name, const char *text, GError **err);

/* From the desk at this absolute path. */
Tool *tool_load(const char *desk, const char *name, GError **err);

Tool *tool_ref(Tool *tool);
void tool_unref(Tool *tool);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tool, tool_unref)

/* A digest of the names, modes and bytes now in its folder; NULL if it is gone. */
char *tool_digest(const Tool *tool);

/* Whether it has this program: "run", "preview" or "check". */
bool tool_has(const Tool *tool, const char *program);

bool tool_needs_sandbox(const Tool *tool);

/* The folders in a desk's tools/ that hold anything, sorted. */
GPtrArray *tool_names(int root);
