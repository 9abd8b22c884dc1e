/*
 * clock.c - preloaded by tests, to move the wall clock by $CLOCK_OFFSET microseconds.
 * To set the clock of a running program, that may be "@LINK": a symlink to the number.
 * $CLOCK_ELAPSED does the same for the monotonic clock, on which timeouts run.
 */
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/timerfd.h>
#include <time.h>
#include <unistd.h>

static void
shift(struct timespec *when, const char *variable, int sign)
{
	const char *offset = getenv(variable);
	char target[32] = "";
	if (offset && *offset == '@')
		offset =
		    readlink(offset + 1, target, sizeof target - 1) > 0 ? target : NULL;
	long long nanos = when->tv_sec * 1000000000LL + when->tv_nsec;
	nanos += offset ? sign * strtoll(offset, NULL, 10) * 1000 : 0;
	nanos = nanos > 0 ? nanos : 1;
	*when = (struct timespec){ nanos / 1000000000, nanos % 1000000000 };
}

int
clock_gettime(clockid_t clock, struct timespec *now)
{
	int result = (int)syscall(SYS_clock_gettime, clock, now);
	if (clock == CLOCK_REALTIME)
		shift(now, "CLOCK_OFFSET", 1);
	if (clock == CLOCK_MONOTONIC)
		shift(now, "CLOCK_ELAPSED", 1);
	return result;
}

int
gettimeofday(struct timeval *now, __attribute__((unused)) void *zone)
{
	struct timespec exact;
	clock_gettime(CLOCK_REALTIME, &exact);
	TIMESPEC_TO_TIMEVAL(now, &exact);
	return 0;
}

int
timerfd_settime(
    int fd, int flags, const struct itimerspec *setting, struct itimerspec *old)
{
	struct itimerspec real = *setting;
	if (flags & TFD_TIMER_ABSTIME)
		shift(&real.it_value, "CLOCK_OFFSET", -1);
	return (int)syscall(SYS_timerfd_settime, fd, flags, &real, old);
}
