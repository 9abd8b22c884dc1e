#include "sys/alarm.h"

#include <errno.h>
#include <sys/timerfd.h>
#include <unistd.h>

struct WallClock {
	Time manual; /* 0 for the system's */
	GSList *alarms;
};

struct Alarm {
	GSource source;
	WallClock *clock;
	int fd;
	Time when;
	AlarmRing *ring;
	void *data;
};

WallClock *
wall_clock_new(void)
{
	return g_new0(WallClock, 1);
}

WallClock *
wall_clock_new_manual(Time now)
{
	return g_memdup2(&(WallClock){ .manual = now }, sizeof(WallClock));
}

void
wall_clock_set(WallClock *clock, Time now)
{
	clock->manual = now;
	for (GSList *item = clock->alarms; item; item = item->next)
		alarm_set(item->data, ((Alarm *)item->data)->when);
}

void
wall_clock_free(WallClock *clock)
{
	g_free(clock);
}

Time
wall_clock_now(const WallClock *clock)
{
	return clock->manual ? clock->manual : MAX(g_get_real_time(), 1);
}

gint64
wall_clock_awake(const WallClock *clock)
{
	return clock->manual ? clock->manual : g_get_monotonic_time();
}

Time
wall_clock_next_alarm(const WallClock *clock)
{
	Time earliest = 0;
	for (GSList *item = clock->alarms; item; item = item->next) {
		const Alarm *alarm = item->data;
		if (alarm->when && (!earliest || alarm->when < earliest))
			earliest = alarm->when;
	}
	return earliest;
}

static gboolean
dispatch(GSource *source, G_GNUC_UNUSED GSourceFunc callback, G_GNUC_UNUSED void *data)
{
	Alarm *alarm = (Alarm *)source;
	guint64 count = 0;
	bool rang = alarm->clock->manual || read(alarm->fd, &count, sizeof count) > 0 ||
	    errno == ECANCELED;
	if (rang && alarm->when) {
		alarm_set(alarm, 0);
		alarm->ring(alarm->data);
	}
	return G_SOURCE_CONTINUE;
}

static const GSourceFuncs functions = { .dispatch = dispatch };

Alarm *
alarm_new(WallClock *clock, AlarmRing *ring, void *data)
{
	Alarm *alarm = (Alarm *)g_source_new((GSourceFuncs *)&functions, sizeof(Alarm));
	alarm->clock = clock;
	alarm->ring = ring;
	alarm->data = data;
	alarm->fd = timerfd_create(CLOCK_REALTIME, TFD_NONBLOCK | TFD_CLOEXEC);
	if (alarm->fd < 0)
		g_error("create a timer: %s", g_strerror(errno));

	clock->alarms = g_slist_prepend(clock->alarms, alarm);
	g_source_add_unix_fd(&alarm->source, alarm->fd, G_IO_IN);
	g_source_attach(&alarm->source, NULL);
	return alarm;
}

void
alarm_free(Alarm *alarm)
{
	alarm->clock->alarms = g_slist_remove(alarm->clock->alarms, alarm);
	g_source_destroy(&alarm->source);
	close(alarm->fd);
	g_source_unref(&alarm->source);
}

void
alarm_set(Alarm *alarm, Time when)
{
	alarm->when = when;
	Time manual = alarm->clock->manual;
	if (manual) {
		g_source_set_ready_time(&alarm->source, when && when <= manual ? 0 : -1);
		return;
	}
	struct itimerspec setting = {
		.it_value = { when / G_TIME_SPAN_SECOND,
		    when % G_TIME_SPAN_SECOND * 1000 },
	};
	timerfd_settime(alarm->fd, when ? TFD_TIMER_ABSTIME | TFD_TIMER_CANCEL_ON_SET : 0,
	    &setting, NULL);
}

void
alarm_shift(Alarm *alarm, GTimeSpan step)
{
	alarm_set(alarm, time_shift(alarm->when, step));
}

void
alarm_set_by(Alarm *alarm, Time when)
{
	if (when && (!alarm->when || when < alarm->when))
		alarm_set(alarm, when);
}
