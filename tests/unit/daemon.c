#include "daemon.h"

#include <arpa/inet.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/layout.h"
#include "daemon/main/open.h"
#include "history/create.h"

TestDaemon *
test_daemon_new(void)
{
	TestDaemon *daemon = g_new0(TestDaemon, 1);
	daemon->scratch = scratch_new();
	daemon->model = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	struct sockaddr_in address = { AF_INET, 0, { htonl(INADDR_LOOPBACK) }, { 0 } };
	socklen_t size = sizeof address;
	assert_int_equal(bind(daemon->model, (struct sockaddr *)&address, size), 0);
	assert_int_equal(listen(daemon->model, 16), 0);
	assert_int_equal(
	    getsockname(daemon->model, (struct sockaddr *)&address, &size), 0);

	g_autofree char *config = g_strdup_printf(
	    "workers: 1\nmodel: {api: openai, name: mute, url: 'http://127.0.0.1:%d/v1'}\n",
	    ntohs(address.sin_port));
	given_file(daemon->scratch, CONFIG_FILE, config);
	given_file(daemon->scratch, FORMAT_FILE, FORMAT_TEXT);
	assert_true(layout_make_dirs(daemon->scratch->fd, NULL));
	assert_true(history_create(daemon->scratch->path, NULL));
	return daemon;
}

static void
on_failed(const GError *err, G_GNUC_UNUSED void *data)
{
	fail_msg("%s", err->message);
}

static void
given_rows(const Scratch *scratch, const char *text)
{
	g_autoptr(Store) store =
	    store_open(scratch->fd, &real_disk, on_failed, NULL, NULL);
	g_autoptr(json_t) rows = given_json(text);
	/* Without this row the config would look edited, which ends every hold. */
	g_autoptr(Config) config = config_load(scratch->fd, NULL);
	json_object_set_new(rows, "config", json_string(config->text));
	const char *key;
	json_t *value;
	json_object_foreach(rows, key, value)
		store_put(store, key, json_incref(value));
	while (store_is_busy(store))
		g_main_context_iteration(NULL, TRUE);
}

Desk *
test_daemon_open(TestDaemon *daemon, const char *rows)
{
	given_rows(daemon->scratch, rows);
	daemon->desk = (Desk){ .path = g_strdup(daemon->scratch->path),
		.clock = wall_clock_new_manual(START) };
	g_autoptr(GError) err = NULL;
	if (!desk_open(&daemon->desk, false, &err))
		fail_msg("%s", err->message);
	return &daemon->desk;
}

void
test_daemon_free(TestDaemon *daemon)
{
	desk_close(&daemon->desk);
	close(daemon->model);
	scratch_free(daemon->scratch);
	g_free(daemon);
}

void
settle(Desk *desk)
{
	while (g_main_context_iteration(NULL, store_is_busy(desk->store)) ||
	    store_is_busy(desk->store))
		continue;
}
