/*
 * spawn.h - run a tool, a shell command or a hook as a child of the main loop.
 *
 * A program is confined unless the request says otherwise; where it cannot be,
 * it does not start. Confined or not, it has no terminal and none of our
 * environment or descriptors, and it ends with all its children when it is
 * stopped or when we die, at whatever instant.
 *
 * Everything but spawn_wait() happens on the main loop.
 */
#pragma once

#include "base/secrets.h"
#include "sys/sandbox.h"

typedef struct Child Child;

typedef enum {
	SPAWN_EXITED,
	SPAWN_NOT_STARTED, /* it certainly had no effect */
	SPAWN_SIGNALLED,
	SPAWN_TIMED_OUT,
	SPAWN_OVERFLOWED, /* it printed more than the limit, and was stopped */
	SPAWN_STOPPED,    /* by spawn_stop() */
} SpawnEnd;

typedef struct {
	SpawnEnd end;
	int status; /* its exit status; -1 unless it exited */
	/* NULL if it exited with 0, else a predicate: "exited with status 3". */
	const char *error;
	GString *out; /* empty if output took it */
	GString *err; /* its last lines, up to 16 KiB */
} SpawnResult;

/* Called once, never from within another function here. The child ends with it. */
typedef void SpawnDone(const SpawnResult *result, void *data);

/* The other end of $http_proxy and $https_proxy in a sandbox. */
typedef struct {
	void (*serve)(void *data, int listener); /* takes the socket */
	GDestroyNotify free;                     /* once the child is gone or cancelled */
	void *data;
	const char *ca_bundle; /* to trust in place of the system's, or NULL */
} SpawnProxy;

/* Copied by spawn_start(). All but argv and done may be left out. */
typedef struct {
	const char *const *argv; /* ending in NULL; argv[0] is looked for in PATH */
	const char *const *env;  /* "NAME=value", beside PATH, HOME, LANG and TZ */
	Sandbox sandbox;
	bool unconfined;   /* no sandbox; it gets our PATH and HOME */
	const char *dir;   /* where an unconfined program starts */
	GBytes *input;     /* its stdin */
	size_t limit;      /* of the bytes on stdout; 16 MiB if 0 */
	GTimeSpan timeout; /* none if 0 */
	/* Takes stdout as it comes, without limit; stdin stays open for writing. */
	void (*output)(const char *bytes, size_t size, void *data);
	SpawnProxy proxy;
	SpawnDone *done;
	void *data;
} SpawnRequest;

/* Never fails: what cannot start ends as SPAWN_NOT_STARTED. */
Child *spawn_start(const SpawnRequest *request);

/*
 * Runs it to its end and calls done, on any thread and without a main loop. It takes no
 * output callback or proxy. Another thread may set *stop, if given, to stop it.
 */
void spawn_wait(const SpawnRequest *request, const int *stop);

/* Hears a child's bytes as they come. They are in its result all the same. */
typedef struct {
	void (*hear)(const char *bytes, size_t size, void *data);
	GDestroyNotify free; /* once the child is gone or cancelled */
	void *data;
} SpawnTap;

/* fd is STDOUT_FILENO or STDERR_FILENO. */
void spawn_tap(Child *child, int fd, SpawnTap tap);

/* Queues bytes for the stdin of a child that has an output callback. */
void spawn_write(Child *child, const void *bytes, size_t size);

/* Closes its stdin, once what is queued is written. */
void spawn_close_input(Child *child);

/* Ends it, with SIGTERM and a moment later SIGKILL. done is called once it is gone. */
void spawn_stop(Child *child);

/* Ends it, and no callback is called again. Not from within done. */
void spawn_cancel(Child *child);

/*
 * result's error and the end of its stderr, as one line; NULL if it succeeded.
 * secrets may be NULL for a program that was given none.
 */
char *spawn_explain(const SpawnResult *result, const Secrets *secrets);
