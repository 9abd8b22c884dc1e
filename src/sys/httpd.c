#include "sys/httpd.h"

struct Httpd {
	GSource source;
	struct MHD_Daemon *daemon;
};

void
httpd_wake(Httpd *httpd)
{
	g_source_set_ready_time(&httpd->source, 0);
}

void
httpd_turn(Httpd *httpd)
{
	g_source_set_ready_time(&httpd->source, -1);
	MHD_run(httpd->daemon);
	/* The daemon has no timeouts, so any that it reports means "run again now". */
	if (MHD_get_timeout(httpd->daemon, &(MHD_UNSIGNED_LONG_LONG){ 0 }) == MHD_YES)
		httpd_wake(httpd);
}

static gboolean
dispatch(GSource *source, G_GNUC_UNUSED GSourceFunc callback, G_GNUC_UNUSED void *data)
{
	httpd_turn((Httpd *)source);
	return G_SOURCE_CONTINUE;
}

Httpd *
httpd_new(struct MHD_Daemon *daemon)
{
	static const GSourceFuncs functions = { .dispatch = dispatch };
	Httpd *httpd = (Httpd *)g_source_new((GSourceFuncs *)&functions, sizeof(Httpd));
	httpd->daemon = daemon;
	g_source_add_unix_fd(&httpd->source,
	    MHD_get_daemon_info(daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd, G_IO_IN);
	g_source_attach(&httpd->source, NULL);
	return httpd;
}

void
httpd_free(Httpd *httpd)
{
	g_source_destroy(&httpd->source);
	MHD_stop_daemon(httpd->daemon);
	g_source_unref(&httpd->source);
}
