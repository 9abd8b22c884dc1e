#include "sys/alarm.h"

#include <errno.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include <glib-unix.h>

struct Alarm {
	int fd;
	guint source;
	Time when;
	AlarmRing *ring;
	void *data;
};

static gboolean
on_ready(int fd, G_GNUC_UNUSED GIOCondition condition, void *data)
{
	Alarm *alarm = data;
	guint64 count = 0;
	bool rang = read(fd, &count, sizeof count) > 0 || errno == ECANCELED;
	if (rang && alarm->when) {
		alarm_set(alarm, 0);
		alarm->ring(alarm->data);
	}
	return G_SOURCE_CONTINUE;
}

Alarm *
alarm_new(AlarmRing *ring, void *data)
{
	Alarm *alarm = g_new(Alarm, 1);
	*alarm =
	    (Alarm){ .fd = timerfd_create(CLOCK_REALTIME, TFD_NONBLOCK | TFD_CLOEXEC),
		    .ring = ring,
		    .data = data };
	if (alarm->fd < 0)
		g_error("create a timer: %s", g_strerror(errno));
	alarm->source = g_unix_fd_add(alarm->fd, G_IO_IN, on_ready, alarm);
	return alarm;
}

void
alarm_free(Alarm *alarm)
{
	g_source_remove(alarm->source);
	close(alarm->fd);
	g_free(alarm);
}

void
alarm_set(Alarm *alarm, Time when)
{
	alarm->when = when;
	struct itimerspec setting = {
		.it_value = { when / G_TIME_SPAN_SECOND,
		    when % G_TIME_SPAN_SECOND * 1000 },
	};
	timerfd_settime(alarm->fd, when ? TFD_TIMER_ABSTIME | TFD_TIMER_CANCEL_ON_SET : 0,
	    &setting, NULL);
}

void
alarm_set_by(Alarm *alarm, Time when)
{
	if (when && (!alarm->when || when < alarm->when))
		alarm_set(alarm, when);
}
