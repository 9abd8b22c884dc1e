/*
 * nightdesk-shim - stand between the daemon and a program, so that the program
 * cannot outlive it. sys/shim.h has the protocol.
 *
 * A parent-death signal is set some time after the fork, and a parent killed
 * before then leaves an orphan. A socket has no such gap: its other end closes
 * whenever the daemon dies, and stays closed for us to find.
 *
 * In a sandbox this is process 1, which nothing inside can signal, and with
 * whose exit the kernel ends the rest. Outside one, it ends a process group.
 */
#include "sys/shim.h"

#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <sysexits.h>
#include <unistd.h>

#define MAX_PROCESSES 512
#define MAX_FILE ((rlim_t)1 << 30)
#define GRACE_MS 250

/* False if the daemon has gone. fd is passed along unless it is -1. */
static bool
send_report(ShimStatus status, int value, int fd)
{
	ShimReport report = { status, value };
	struct iovec part = { &report, sizeof report };
	struct msghdr message = { .msg_iov = &part, .msg_iovlen = 1 };
	ShimRights rights = { 0 };
	if (fd >= 0) {
		rights.header.cmsg_level = SOL_SOCKET;
		rights.header.cmsg_type = SCM_RIGHTS;
		rights.header.cmsg_len = CMSG_LEN(sizeof fd);
		memcpy(CMSG_DATA(&rights.header), &fd, sizeof fd);
		message.msg_control = &rights;
		message.msg_controllen = sizeof rights;
	}
	return sendmsg(SHIM_FD, &message, MSG_NOSIGNAL) > 0;
}

static _Noreturn void
fail_start(void)
{
	send_report(SHIM_FAILED, errno, -1);
	_exit(EX_OSERR);
}

/* The proxy's socket. It stays in our network namespace when the daemon holds it. */
static int
listen_on(int port)
{
	struct sockaddr_in address = { .sin_family = AF_INET,
		.sin_port = htons(port),
		.sin_addr = { htonl(INADDR_LOOPBACK) } };
	int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (fd < 0 || bind(fd, (struct sockaddr *)&address, sizeof address) < 0 ||
	    listen(fd, SOMAXCONN) < 0)
		fail_start();
	return fd;
}

static void
set_limit(int resource, rlim_t most)
{
	struct rlimit limit;
	if (getrlimit(resource, &limit) < 0)
		fail_start();
	most = most < limit.rlim_cur ? most : limit.rlim_cur;
	if (setrlimit(resource, &(struct rlimit){ most, most }) < 0)
		fail_start();
}

static _Noreturn void
exec_program(char **argv, bool confined, rlim_t memory)
{
	sigset_t none;
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	setpgid(0, 0);
	if (confined) {
		set_limit(RLIMIT_CORE, 0);
		set_limit(RLIMIT_FSIZE, MAX_FILE);
		set_limit(RLIMIT_NPROC, MAX_PROCESSES);
		set_limit(RLIMIT_DATA, memory ? memory : RLIM_INFINITY);
	}
	execvp(argv[0], argv);
	fail_start();
}

/* Whether the program ended, and then how; not if the daemon hung up first. */
static bool
wait_for(pid_t program, int signals, int *status)
{
	struct pollfd watched[] = { { signals, POLLIN, 0 }, { SHIM_FD, POLLIN, 0 } };
	for (;;) {
		for (pid_t ended; (ended = waitpid(-1, status, WNOHANG)) > 0;)
			if (ended == program)
				return true;
		struct signalfd_siginfo signal;
		if (TEMP_FAILURE_RETRY(poll(watched, 2, -1)) < 0 || !watched[0].revents ||
		    read(signals, &signal, sizeof signal) < 0 || watched[1].revents)
			return waitpid(program, status, WNOHANG) == program;
	}
}

int
main(int argc, char **argv)
{
	if (argc < 4 || fcntl(SHIM_FD, F_SETFD, FD_CLOEXEC) < 0) {
		fputs("nightdesk-shim: only nightdesk runs this program\n", stderr);
		return EX_USAGE;
	}
	bool confined = getpid() == 1;
	int port = (int)strtol(argv[2], NULL, 10);

	/* Undumpable, so that the program can neither trace us nor take our socket. */
	sigset_t children;
	sigemptyset(&children);
	sigaddset(&children, SIGCHLD);
	int signals = signalfd(-1, &children, SFD_CLOEXEC);
	if (signals < 0 || sigprocmask(SIG_BLOCK, &children, NULL) < 0 ||
	    prctl(PR_SET_DUMPABLE, 0) < 0)
		fail_start();

	struct pollfd hung_up = { SHIM_FD, POLLIN, 0 };
	if (poll(&hung_up, 1, 0) != 0 ||
	    !send_report(SHIM_STARTING, 0, port ? listen_on(port) : -1))
		return EX_UNAVAILABLE;

	pid_t program = fork();
	if (program < 0)
		fail_start();
	if (program == 0)
		exec_program(argv + 3, confined, strtoull(argv[1], NULL, 10));
	setpgid(program, program);

	int status = 0;
	if (wait_for(program, signals, &status))
		send_report(SHIM_ENDED, status, -1);
	else if (kill(-program, SIGTERM) == 0) /* a moment to remove its lock files */
		poll(&(struct pollfd){ signals, POLLIN, 0 }, 1, GRACE_MS);
	kill(-program, SIGKILL);
	return 0;
}
