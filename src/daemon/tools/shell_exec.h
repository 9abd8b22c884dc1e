/*
 * shell_exec.h - run a command line in the sandbox, with no home.
 */
#pragma once

#include "daemon/desk/desk.h"
#include "sys/spawn.h"
#include "tools/tool.h"

/* The argument of the shell that holds its input. Only the daemon gives it. */
#define SHELL_INPUT "input"

/* Everything is borrowed. */
typedef struct {
	const char *command;
	const char *input; /* or NULL */
	WorkView work; /* with more than WORK_FOLDER, it also sees sandbox.read and the
	                  projects */
	const json_t
	    *mounts; /* of the projects that it may write, as project.h has them */
	const char *const *hidden_skills;
	const char *output; /* a file in its folder for stdout and stderr, or NULL */
	bool network;       /* it reaches sandbox.hosts */
	GTimeSpan timeout;
	SpawnDone *done;
	void *data;
} ShellCommand;

/* As spawn_start(). The output is raw: neither decoded nor redacted. */
Child *shell_run(Desk *desk, const ShellCommand *command);

/* What a call of the shell with these arguments sees of work/. */
WorkAccess shell_access(const json_t *args);

bool shell_is_background(const json_t *args);
bool shell_is_networked(const json_t *args);

/* Refuses a call that asks for a network, if sandbox.hosts is empty. */
bool shell_check_network(const Desk *desk, const json_t *args, GError **err);

/* The real paths of the projects. */
GStrv shell_projects(const Desk *desk, GError **err);

typedef struct {
	size_t count;
	GTimeSpan time;
	guint64 disk; /* bytes that one job may write */
} JobLimits;

JobLimits shell_job_limits(const Desk *desk);

/* Checks sandbox:, which widens what such commands see. */
bool shell_check(Config *config, GError **err);

/* For the model: the shell's time limit, and what it sees beyond its folder. */
char *shell_describe(const Desk *desk, const char *work);

/* The shell builtin, declared as any tool would be, so that it runs as one. */
Tool *shell_tool(const Desk *desk);
bool shell_is(const Tool *tool);
