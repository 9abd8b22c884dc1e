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
	int words;
	guint ending, reading;
	GString *line;
	gint64 second;
	int lines; /* in that second */
	DeputyDone *done;
	void *data;
};

static void
say_line(Worker *deputy)
{
	gint64 second = g_get_monotonic_time() / G_TIME_SPAN_SECOND;
	deputy->lines = second == deputy->second ? deputy->lines + 1 : 1;
	deputy->second = second;
	if (deputy->lines <= LINES_A_SECOND) {
		const char *said = deputy->line->str;
		said += g_str_has_prefix(said, "nightdesk: ") ? strlen("nightdesk: ") : 0;
		g_autofree char *valid = g_utf8_make_valid(said, -1);
		g_autofree char *plain = text_line(valid, LONGEST_LINE);
		report("%s: %s", deputy->name, plain);
	}
	g_string_truncate(deputy->line, 0);
}

/* False at the end of its words. */
static bool
read_words(Worker *deputy)
{
	char bytes[64 * KIB];
	ssize_t size = read(deputy->words, bytes, sizeof bytes);
	for (ssize_t i = 0; i < size; i++)
		if (bytes[i] == '\n')
			say_line(deputy);
		else if (deputy->line->len < LONGEST_LINE)
			g_string_append_c(deputy->line, bytes[i]);
	return size != 0;
}

static gboolean
on_words(G_GNUC_UNUSED int fd, G_GNUC_UNUSED GIOCondition condition, void *data)
{
	Worker *deputy = data;
	if (read_words(deputy))
		return G_SOURCE_CONTINUE;
	deputy->reading = 0;
	return G_SOURCE_REMOVE;
}

static void
on_end(G_GNUC_UNUSED GPid pid, int status, void *data)
{
	Worker *deputy = data;
	deputy->pid = 0;
	deputy->ending = 0;
	read_words(deputy);
	deputy->done(WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
	    deputy->data);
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

/* In the child. Descriptors go before the identity does, and the signal comes after. */
G_NORETURN static void
become(const Identity *owner, int io, int words, char **argv, char **env)
{
	pid_t parent = getppid();
	sigset_t set;
	sigemptyset(&set);
	sigaddset(&set, NAP_SIGNAL);
	io = io < 0 ? open("/dev/null", O_RDWR) : io;
	if (setsid() >= 0 && signal(SIGTERM, SIG_DFL) != SIG_ERR &&
	    sigprocmask(SIG_SETMASK, &set, NULL) == 0 && dup2(io, STDIN_FILENO) >= 0 &&
	    dup2(io, STDOUT_FILENO) >= 0 && dup2(words, STDERR_FILENO) >= 0 &&
	    close_range(3, ~0U, 0) == 0 && chdir("/") == 0 && identity_assume(owner) &&
	    prctl(PR_SET_PDEATHSIG, SIGTERM) == 0 && getppid() == parent)
		execve(argv[0], argv, env);
	static const char plea[] = "cannot run nightdeskd as the desk's owner\n";
	file_write_all(STDERR_FILENO, plea, strlen(plea));
	_exit(EX_OSERR);
}

/* Not g_spawn(), which waits for the exec of a child that its owner can stop. */
static GPid
start_process(const Identity *owner, int io, int words, char **argv, char **env)
{
	/* We may signal the child before it has run at all. */
	sigset_t all, before;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	GPid pid = fork();
	if (pid == 0)
		become(owner, io, words, argv, env);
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
	autoclose int words = ends[0], theirs = ends[1];
	g_unix_set_fd_nonblocking(words, TRUE, NULL);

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
	Worker *deputy = g_new(Worker, 1);
	*deputy = (Worker){ .name = g_strdup(plan->name),
		.pid = pid,
		.words = g_steal_fd(&words),
		.ending = g_child_watch_add(pid, on_end, deputy),
		.line = g_string_new(NULL),
		.done = plan->done,
		.data = plan->data };
	deputy->reading = g_unix_fd_add(deputy->words, G_IO_IN, on_words, deputy);
	return deputy;
}

void
worker_signal(const Worker *deputy, int signal)
{
	if (deputy->pid)
		kill(deputy->pid, signal);
}

void
worker_free(Worker *deputy)
{
	g_clear_handle_id(&deputy->ending, g_source_remove);
	g_clear_handle_id(&deputy->reading, g_source_remove);
	worker_signal(deputy, SIGKILL);
	close(deputy->words);
	g_string_free(deputy->line, TRUE);
	g_free(deputy->name);
	g_free(deputy);
}
