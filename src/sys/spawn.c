#include "sys/spawn.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <glib-unix.h>
#include <poll.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "sys/process.h"
#include "sys/sandbox_remedy.h"

#define STDERR_KEPT (16 * KIB)
#define STOP_CHECK_MS 50

/* Our end of one of the child's descriptors. */
typedef struct {
	int fd;
	guint source;
	SpawnTap tap;
} Pipe;

struct Child {
	SpawnRequest request; /* only its numbers and callbacks; no done once cancelled */
	char *program;
	pid_t pid;
	Pipe pipes[SHIM_FD + 1];
	int spare_stdin; /* a reader of our own, so that no write raises SIGPIPE */
	GString *unwritten, *out, *err;
	size_t written;
	bool input_ends; /* with what is unwritten */
	guint deadline;
	bool started, ended;
	int wait_status;
	SpawnEnd stopped; /* why we hung up; SPAWN_EXITED if we have not */
	GError *failure;  /* why it did not start */
};

static void
pipe_close(Pipe *end)
{
	g_clear_handle_id(&end->source, g_source_remove);
	close_fdp(&end->fd);
	end->fd = -1;
}

static void
drop_proxy(Child *child)
{
	SpawnProxy proxy = child->request.proxy;
	child->request.proxy = (SpawnProxy){ 0 };
	if (proxy.free)
		proxy.free(proxy.data);
}

void
spawn_tap(Child *child, int fd, SpawnTap tap)
{
	SpawnTap old = child->pipes[fd].tap;
	child->pipes[fd].tap = tap;
	if (old.free)
		old.free(old.data);
}

static void
drop_taps(Child *child)
{
	spawn_tap(child, STDOUT_FILENO, (SpawnTap){ 0 });
	spawn_tap(child, STDERR_FILENO, (SpawnTap){ 0 });
}

static void
child_free(Child *child)
{
	drop_taps(child);
	drop_proxy(child);
	for (size_t i = 0; i < G_N_ELEMENTS(child->pipes); i++)
		pipe_close(&child->pipes[i]);
	close_fdp(&child->spare_stdin);
	g_clear_handle_id(&child->deadline, g_source_remove);
	g_string_free(child->unwritten, TRUE);
	g_string_free(child->out, TRUE);
	g_string_free(child->err, TRUE);
	g_clear_error(&child->failure);
	g_free(child->program);
	g_free(child);
}

static void
hang_up(Child *child, SpawnEnd why)
{
	if (!child->stopped)
		child->stopped = why;
	shutdown(child->pipes[SHIM_FD].fd, SHUT_WR);
}

static gboolean
on_deadline(void *data)
{
	Child *child = data;
	child->deadline = 0;
	hang_up(child, SPAWN_TIMED_OUT);
	if (!child->started) /* bubblewrap is stuck, as on a dead mount */
		kill(-child->pid, SIGKILL);
	return G_SOURCE_REMOVE;
}

static void
take_stdout(Child *child, const char *bytes, size_t size)
{
	if (child->request.output) {
		child->request.output(bytes, size, child->request.data);
		return;
	}
	size_t room = child->request.limit - child->out->len;
	g_string_append_len(child->out, bytes, MIN(size, room));
	if (size > room)
		hang_up(child, SPAWN_OVERFLOWED);
}

static void
take_stderr(Child *child, const char *bytes, size_t size)
{
	g_string_append_len(child->err, bytes, size);
	if (child->err->len <= STDERR_KEPT)
		return;
	/* Cut stderr between lines if possible: half a secret would not be redacted. */
	const char *cut = child->err->str + child->err->len - STDERR_KEPT;
	const char *newline = memchr(cut - 1, '\n', STDERR_KEPT);
	g_string_erase(child->err, 0, (newline ? newline + 1 : cut) - child->err->str);
}

/* Both readers return what read() does. */
static ssize_t
read_pipe(Child *child, int which)
{
	char bytes[64 * KIB];
	ssize_t got = read(child->pipes[which].fd, bytes, sizeof bytes);
	const SpawnTap *tap = &child->pipes[which].tap;
	if (got > 0 && tap->hear)
		tap->hear(bytes, got, tap->data);
	if (got > 0)
		(which == STDOUT_FILENO ? take_stdout : take_stderr)(child, bytes, got);
	return got;
}

static ssize_t
read_report(Child *child)
{
	ShimReport report;
	ShimRights rights;
	struct iovec part = { &report, sizeof report };
	struct msghdr message = { .msg_iov = &part,
		.msg_iovlen = 1,
		.msg_control = &rights,
		.msg_controllen = sizeof rights };
	ssize_t got = recvmsg(child->pipes[SHIM_FD].fd, &message, MSG_CMSG_CLOEXEC);
	if (got != sizeof report)
		return got;

	autoclose int listener = -1;
	if (CMSG_FIRSTHDR(&message))
		memcpy(&listener, CMSG_DATA(&rights.header), sizeof listener);
	if (listener >= 0 && child->request.proxy.serve)
		child->request.proxy.serve(
		    child->request.proxy.data, g_steal_fd(&listener));

	child->started = true;
	if (report.status == SHIM_FAILED && !child->failure)
		fail(&child->failure, EX_OSERR, "%s: %s", child->program,
		    report.value == ENOENT
		        ? "it, or the interpreter that its first line names, is missing"
		        : g_strerror(report.value));
	if (report.status == SHIM_ENDED) {
		child->ended = true;
		child->wait_status = report.value;
	}
	return got;
}

/* Whether there may be more at once. */
static bool
read_once(Child *child, int which)
{
	ssize_t got = which == SHIM_FD ? read_report(child) : read_pipe(child, which);
	if (got == 0 || (got < 0 && errno != EAGAIN && errno != EINTR))
		pipe_close(&child->pipes[which]);
	return got > 0;
}

static gboolean
on_readable(int fd, G_GNUC_UNUSED GIOCondition condition, void *data)
{
	Child *child = data;
	for (int which = STDOUT_FILENO; which <= SHIM_FD; which++)
		if (child->pipes[which].fd == fd)
			read_once(child, which);
	return G_SOURCE_CONTINUE;
}

static gboolean
on_writable(int fd, G_GNUC_UNUSED GIOCondition condition, void *data)
{
	Child *child = data;
	ssize_t put = write(fd, child->unwritten->str + child->written,
	    child->unwritten->len - child->written);
	child->written += MAX(put, 0);
	if (child->written < child->unwritten->len)
		return G_SOURCE_CONTINUE;

	g_string_truncate(child->unwritten, 0);
	child->written = 0;
	child->pipes[STDIN_FILENO].source = 0;
	if (child->input_ends)
		pipe_close(&child->pipes[STDIN_FILENO]);
	return G_SOURCE_REMOVE;
}

void
spawn_write(Child *child, const void *bytes, size_t size)
{
	Pipe *end = &child->pipes[STDIN_FILENO];
	g_string_append_len(child->unwritten, size ? bytes : "", size);
	if (end->fd >= 0 && !end->source)
		end->source = g_unix_fd_add(end->fd, G_IO_OUT, on_writable, child);
}

void
spawn_close_input(Child *child)
{
	child->input_ends = true;
	spawn_write(child, NULL, 0);
}

static SpawnEnd
how_it_ended(const Child *child)
{
	if (child->failure || !child->started)
		return SPAWN_NOT_STARTED;
	bool by_itself = child->ended && child->stopped != SPAWN_OVERFLOWED;
	if (!by_itself && child->stopped)
		return child->stopped;
	return child->ended && WIFEXITED(child->wait_status) ? SPAWN_EXITED
	                                                     : SPAWN_SIGNALLED;
}

static char *
describe(const Child *child, const SpawnResult *result)
{
	g_autofree char *limit = NULL;
	switch (result->end) {
	case SPAWN_EXITED:
		return result->status
		    ? g_strdup_printf("exited with status %d", result->status)
		    : NULL;
	case SPAWN_NOT_STARTED:
		return child->failure
		    ? g_strconcat("could not start: ", child->failure->message, NULL)
		    : g_strdup(child->stopped ? "was stopped before it started"
		                              : "could not start");
	case SPAWN_SIGNALLED:
		return g_strdup_printf("was ended by a signal (%s)",
		    g_strsignal(child->ended ? WTERMSIG(child->wait_status) : SIGKILL));
	case SPAWN_TIMED_OUT:
		limit = duration_format(child->request.timeout);
		return g_strconcat("timed out after ", limit, NULL);
	case SPAWN_OVERFLOWED:
		limit = g_format_size_full(child->request.limit, G_FORMAT_SIZE_IEC_UNITS);
		return g_strconcat("was stopped for printing more than ", limit, NULL);
	default:
		return g_strdup("was stopped");
	}
}

static void
finish(void *data)
{
	Child *child = data;

	/* Read a bounded amount: an escaped grandchild may write for ever. */
	for (int which = SHIM_FD; which >= STDOUT_FILENO; which--)
		for (int reads = 0; reads < 32 && read_once(child, which); reads++)
			continue;

	SpawnResult result = { how_it_ended(child), -1, NULL, child->out, child->err };
	if (result.end == SPAWN_EXITED)
		result.status = WEXITSTATUS(child->wait_status);
	g_autofree char *error = describe(child, &result);
	result.error = error;
	if (child->request.done)
		child->request.done(&result, child->request.data);
	child_free(child);
}

static void
on_reaped(G_GNUC_UNUSED GPid pid, G_GNUC_UNUSED int status, void *data)
{
	finish(data);
}

/* Keeps our end of the child's descriptor number which, and returns the other. */
static int
open_pipe(Child *child, int which)
{
	int fds[2];
	if (which == SHIM_FD ? socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, fds)
	                     : pipe2(fds, O_CLOEXEC))
		return -1;
	int ours = which == STDIN_FILENO;
	child->pipes[which].fd = fds[ours];
	g_unix_set_fd_nonblocking(fds[ours], TRUE, NULL);
	return fds[!ours];
}

/* Gives stdin as a complete memfd: from a pipe, our death would leave it half read. */
static int
open_input(GBytes *input)
{
	size_t size = 0;
	const void *bytes = input ? g_bytes_get_data(input, &size) : NULL;
	autoclose int fd = memfd_create("input", MFD_CLOEXEC);
	return fd >= 0 && file_write_all(fd, bytes, size) && lseek(fd, 0, SEEK_SET) == 0
	    ? g_steal_fd(&fd)
	    : -1;
}

static bool
launch(Child *child, const SpawnRequest *request, GError **err)
{
	child->spare_stdin =
	    request->output ? open_pipe(child, STDIN_FILENO) : open_input(request->input);
	autoclose int out = open_pipe(child, STDOUT_FILENO);
	autoclose int errors = open_pipe(child, STDERR_FILENO);
	autoclose int control = open_pipe(child, SHIM_FD);
	if (child->spare_stdin < 0 || out < 0 || errors < 0 || control < 0)
		return fail_errno(err, "make a pipe");

	const int fds[] = { child->spare_stdin, out, errors, control };
	return process_start(request, fds, &child->pid, err);
}

static Child *
child_new(const SpawnRequest *request)
{
	Child *child = g_new(Child, 1);
	*child = (Child){ .request = *request,
		.program = g_strdup(request->argv[0]),
		.pipes = { { .fd = -1 }, { .fd = -1 }, { .fd = -1 }, { .fd = -1 } },
		.spare_stdin = -1,
		.unwritten = g_string_new(NULL),
		.out = g_string_new(NULL),
		.err = g_string_new(NULL) };
	child->request.limit = request->limit ? request->limit : 16 * MIB;
	return child;
}

Child *
spawn_start(const SpawnRequest *request)
{
	Child *child = child_new(request);
	if (!launch(child, request, &child->failure)) {
		g_idle_add_once(finish, child);
		return child;
	}

	g_child_watch_add(child->pid, on_reaped, child);
	for (Pipe *end = &child->pipes[STDOUT_FILENO]; end <= &child->pipes[SHIM_FD];
	     end++)
		end->source = g_unix_fd_add(end->fd, G_IO_IN, on_readable, child);
	if (request->timeout)
		child->deadline = g_timeout_add(
		    MIN(request->timeout / 1000, G_MAXINT), on_deadline, child);
	if (request->output && request->input)
		spawn_write(child, g_bytes_get_data(request->input, NULL),
		    g_bytes_get_size(request->input));
	return child;
}

void
spawn_wait(const SpawnRequest *request, const int *stop)
{
	Child *child = child_new(request);
	gint64 deadline =
	    request->timeout ? g_get_monotonic_time() + request->timeout : G_MAXINT64;
	bool running = launch(child, request, &child->failure);
	while (running && child->pipes[SHIM_FD].fd >= 0) {
		struct pollfd ends[SHIM_FD + 1];
		for (int which = 0; which <= SHIM_FD; which++)
			ends[which] =
			    (struct pollfd){ child->pipes[which].fd, POLLIN, 0 };
		poll(ends, G_N_ELEMENTS(ends), STOP_CHECK_MS);
		for (int which = STDOUT_FILENO; which <= SHIM_FD; which++)
			if (ends[which].revents)
				read_once(child, which);
		if (g_get_monotonic_time() > deadline)
			on_deadline(child);
		else if (stop && g_atomic_int_get(stop))
			hang_up(child, SPAWN_STOPPED);
	}
	if (running)
		TEMP_FAILURE_RETRY(waitpid(child->pid, NULL, 0));
	finish(child);
}

void
spawn_stop(Child *child)
{
	hang_up(child, SPAWN_STOPPED);
}

/* The Child stays until the process is gone, since someone must reap it. */
void
spawn_cancel(Child *child)
{
	child->request.done = NULL;
	child->request.output = NULL;
	drop_taps(child);
	drop_proxy(child);
	spawn_stop(child);
}

char *
spawn_explain(const SpawnResult *result, const Secrets *secrets)
{
	if (!result->error)
		return NULL;
	g_autofree char *whole = text_decode(result->err->str, result->err->len, NULL);
	g_autofree char *text =
	    secrets ? secrets_redact(secrets, whole) : g_strdup(whole);
	const char *last = strrchr(g_strchomp(text), '\n');
	g_autofree char *line = text_line(last ? last : text, 300);
	g_autofree char *remedy =
	    result->end == SPAWN_NOT_STARTED ? sandbox_remedy(text) : NULL;
	return g_strconcat(
	    result->error, *line ? ": " : NULL, line, remedy ? "; " : NULL, remedy, NULL);
}
