#include "fleet/worker.h"

#include <fcntl.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <glib-unix.h>

#include "base/file.h"
#include "base/text.h"
#include "daemon/main/idle_exit.h"
#include "sys/identity.h"

#define LONGEST_LINE 1000
#define LINES_A_SECOND 20

struct Worker {
	char *name;
	GPid pid; /* 0 once it has ended */
	int stderr_fd;
	guint ending, reading;
	GString *line;
	gint64 second;
	int lines; /* in that second */
	WorkerDone *done;
	void *data;
};

static void
log_line(Worker *worker)
{
	gint64 second = g_get_monotonic_time() / G_TIME_SPAN_SECOND;
	worker->lines = second == worker->second ? worker->lines + 1 : 1;
	worker->second = second;
	if (worker->lines <= LINES_A_SECOND) {
		const char *said = worker->line->str;
		said += g_str_has_prefix(said, "nightdesk: ") ? strlen("nightdesk: ") : 0;
		g_autofree char *valid = g_utf8_make_valid(said, -1);
		g_autofree char *plain = text_line(valid, LONGEST_LINE);
		report_or_drop("%s: %s", worker->name, plain);
	}
	g_string_truncate(worker->line, 0);
}

/* False at the end of the worker's stderr. */
static bool
read_stderr(Worker *worker)
{
	char bytes[64 * KIB];
	ssize_t size = read(worker->stderr_fd, bytes, sizeof bytes);
	for (ssize_t i = 0; i < size; i++)
		if (bytes[i] == '\n')
			log_line(worker);
		else if (worker->line->len < LONGEST_LINE)
			g_string_append_c(worker->line, bytes[i]);
	return size != 0;
}

static gboolean
on_stderr(G_GNUC_UNUSED int fd, G_GNUC_UNUSED GIOCondition condition, void *data)
{
	Worker *worker = data;
	if (read_stderr(worker))
		return G_SOURCE_CONTINUE;
	worker->reading = 0;
	return G_SOURCE_REMOVE;
}

static void
on_end(G_GNUC_UNUSED GPid pid, int status, void *data)
{
	Worker *worker = data;
	worker->pid = 0;
	worker->ending = 0;
	read_stderr(worker);
	worker->done(WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
	    worker->data);
}

static char **
environment(const WorkerPlan *plan, const char *home)
{
	char **env = g_environ_setenv(NULL, "PATH", "/usr/local/bin:/usr/bin:/bin", TRUE);
	env = g_environ_setenv(env, "LANG", "C.UTF-8", TRUE);
	env = g_environ_setenv(env, "HOME", home, TRUE);
	for (char **name = plan->passed; name && *name; name++)
		if (g_getenv(*name))
			env = g_environ_setenv(env, *name, g_getenv(*name), TRUE);
	return env;
}

/* Runs in the child. Descriptors are closed before the user changes, and the death
 * signal is set after, since that change clears it. */
G_NORETURN static void
exec_worker(const Identity *owner, int io, int stderr_fd, char **argv, char **env)
{
	pid_t parent = getppid();
	sigset_t set;
	sigemptyset(&set);
	sigaddset(&set, NAP_SIGNAL);
	io = io < 0 ? open("/dev/null", O_RDWR) : io;
	if (setsid() >= 0 && signal(SIGTERM, SIG_DFL) != SIG_ERR &&
	    sigprocmask(SIG_SETMASK, &set, NULL) == 0 && dup2(io, STDIN_FILENO) >= 0 &&
	    dup2(io, STDOUT_FILENO) >= 0 && dup2(stderr_fd, STDERR_FILENO) >= 0 &&
	    close_range(3, ~0U, 0) == 0 && chdir("/") == 0 && identity_assume(owner) &&
	    prctl(PR_SET_PDEATHSIG, SIGTERM) == 0 && getppid() == parent)
		execve(argv[0], argv, env);
	static const char message[] = "cannot run nightdeskd as the desk's owner\n";
	file_write_all(STDERR_FILENO, message, strlen(message));
	_exit(EX_OSERR);
}

/* Not g_spawn(), which waits for the exec of a child that its owner can stop. */
static GPid
start_process(const Identity *owner, int io, int stderr_fd, char **argv, char **env)
{
	/* Block signals over the fork: we may signal the child before it has run. */
	sigset_t all, before;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	GPid pid = fork();
	if (pid == 0)
		exec_worker(owner, io, stderr_fd, argv, env);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return pid;
}

static bool
find_owner(int root, Identity *owner, GError **err)
{
	struct stat desk;
	if (fstat(root, &desk) < 0)
		return fail_errno(err, "examine the desk");
	if (desk.st_mode & (S_IWGRP | S_IWOTH))
		return fail(err, EX_NOPERM,
		    "others can write this desk, and would act as its owner; chmod 700 it");
	if (geteuid() != 0 && geteuid() != desk.st_uid)
		return fail(err, EX_NOPERM, "only root can serve another user's desk");
	*owner = identity_of_owner(&desk);
	return true;
}

Worker *
worker_start(const WorkerPlan *plan, GError **err)
{
	Identity owner = { 0 };
	int ends[2];
	if (!find_owner(plan->root, &owner, err))
		return NULL;
	if (pipe2(ends, O_CLOEXEC) < 0) {
		fail_errno(err, "make a pipe");
		return NULL;
	}
	autoclose int stderr_fd = ends[0], theirs = ends[1];
	g_unix_set_fd_nonblocking(stderr_fd, TRUE, NULL);

	g_autofree char *program = file_beside_program("nightdeskd");
	g_autofree char *path = g_build_filename(plan->dir, plan->name, NULL);
	g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
	g_strv_builder_add_many(builder, program, "-d", path, NULL);
	g_strv_builder_addv(builder, (const char **)plan->args);
	g_auto(GStrv) argv = g_strv_builder_end(builder);
	g_auto(GStrv) env = environment(plan, owner.home ? owner.home : path);

	GPid pid = start_process(&owner, plan->io, theirs, argv, env);
	if (pid < 0) {
		fail_errno(err, "start a process");
		return NULL;
	}
	Worker *worker = g_new(Worker, 1);
	*worker = (Worker){ .name = g_strdup(plan->name),
		.pid = pid,
		.stderr_fd = g_steal_fd(&stderr_fd),
		.ending = g_child_watch_add(pid, on_end, worker),
		.line = g_string_new(NULL),
		.done = plan->done,
		.data = plan->data };
	worker->reading = g_unix_fd_add(worker->stderr_fd, G_IO_IN, on_stderr, worker);
	return worker;
}

void
worker_signal(const Worker *worker, int signal)
{
	if (worker->pid)
		kill(worker->pid, signal);
}

void
worker_free(Worker *worker)
{
	g_clear_handle_id(&worker->ending, g_source_remove);
	g_clear_handle_id(&worker->reading, g_source_remove);
	worker_signal(worker, SIGKILL);
	close(worker->stderr_fd);
	g_string_free(worker->line, TRUE);
	g_free(worker->name);
	g_free(worker);
}
