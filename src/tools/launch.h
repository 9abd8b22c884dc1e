/*
 * launch.h - start a program with what a tool declares: mounts, hosts, environment.
 */
#pragma once

#include "base/config.h"
#include "base/secrets.h"
#include "sys/http.h"
#include "sys/spawn.h"
#include "tools/tool.h"

/*
 * spawn_start(), with the tool's sandbox and proxy, and by default in work/.
 * NULL if a secret that the tool names is not set, or work/ is no place to start.
 * secrets and http must last until the child is gone or cancelled.
 */
Child *tool_spawn(
    Tool *tool, Secrets *secrets, Http *http, const SpawnRequest *request, GError **err);

/* One of a tool's programs, for one call. */
typedef struct {
	const char *program; /* "run", "preview" or "check" */
	const json_t *args;
	const char *key;
	SpawnDone *done;
	void *data;
	size_t limit;         /* as in SpawnRequest */
	WorkView work;        /* its access is always WORK_COMMON */
	bool offline;         /* it gets none of its hosts */
	const Config *config; /* for the desk's time zone; may be NULL */
} Launch;

/* tool_spawn(), with the tool's timeout, args on stdin and key in $NIGHTDESK_KEY. */
Child *tool_launch(
    Tool *tool, Secrets *secrets, Http *http, const Launch *launch, GError **err);
