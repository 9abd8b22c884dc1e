/*
 * catalog.h - the desk's own tools, following tools/.
 *
 *	tool/NAME   {text}: its last good tool.md, for a start while the desk is frozen
 *
 * A bad tool is off, and the owner hears of it once.
 */
#pragma once

#include "daemon/tools/call.h"
#include "tools/tool.h"

typedef struct Catalog Catalog;

Catalog *catalog_new(Desk *desk);
void catalog_free(Catalog *catalog);

/* Reads tools/ again if it may have changed, and tells the owner what is wrong there. */
void catalog_report_faults(Catalog *catalog);

/* The Tools that work, by name. What these return is valid until the loop turns. */
const GPtrArray *catalog_tools(Catalog *catalog);
Tool *catalog_find(Catalog *catalog, const char *name);

/* Why a tool is off, or NULL. */
const char *catalog_fault(Catalog *catalog, const char *name);

bool catalog_has_sandbox(Catalog *catalog);

/* Changes whenever any of the above would. */
guint catalog_version(Catalog *catalog);

/* tool_load(), refusing the name of a built-in tool. */
Tool *catalog_load(
    const char *desk, const Builtin *const *builtins, const char *name, GError **err);
