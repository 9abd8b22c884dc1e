#include "sys/alarm.h"

#include <errno.h>
#include <sys/timerfd.h>
#include <unistd.h>

/* The alarms form a circle, and the main loop can find one of them. */
struct Alarm {
	GSource source;
	Alarm *next;
	int fd;
	Time when;
	AlarmRing *ring;
	void *data;
};

static gboolean
dispatch(GSource *source, G_GNUC_UNUSED GSourceFunc callback, G_GNUC_UNUSED void *data)
{
	Alarm *alarm = (Alarm *)source;
	guint64 count = 0;
	bool rang = read(alarm->fd, &count, sizeof count) > 0 || errno == ECANCELED;
	if (rang && alarm->when) {
		alarm_set(alarm, 0);
		alarm->ring(alarm->data);
	}
	return G_SOURCE_CONTINUE;
}

static const GSourceFuncs functions = { .dispatch = dispatch };

static Alarm *
any_alarm(void)
{
	return (Alarm *)g_main_context_find_source_by_funcs_user_data(
	    NULL, (GSourceFuncs *)&functions, NULL);
}

Alarm *
alarm_new(AlarmRing *ring, void *data)
{
	Alarm *alarm = (Alarm *)g_source_new((GSourceFuncs *)&functions, sizeof(Alarm));
	alarm->ring = ring;
	alarm->data = data;
	alarm->fd = timerfd_create(CLOCK_REALTIME, TFD_NONBLOCK | TFD_CLOEXEC);
	if (alarm->fd < 0)
		g_error("create a timer: %s", g_strerror(errno));

	Alarm *other = any_alarm();
	alarm->next = other ? other->next : alarm;
	if (other)
		other->next = alarm;
	g_source_add_unix_fd(&alarm->source, alarm->fd, G_IO_IN);
	g_source_set_callback(&alarm->source, NULL, NULL, NULL);
	g_source_attach(&alarm->source, NULL);
	return alarm;
}

void
alarm_free(Alarm *alarm)
{
	Alarm *before = alarm;
	while (before->next != alarm)
		before = before->next;
	before->next = alarm->next;
	g_source_destroy(&alarm->source);
	close(alarm->fd);
	g_source_unref(&alarm->source);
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

Time
alarm_earliest(void)
{
	const Alarm *first = any_alarm();
	Time earliest = first ? first->when : 0;
	for (const Alarm *alarm = first; alarm && (alarm = alarm->next) != first;)
		if (alarm->when && (!earliest || alarm->when < earliest))
			earliest = alarm->when;
	return earliest;
}
