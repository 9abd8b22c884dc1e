#include "cli/login_redirect.h"

#include <netinet/in.h>
#include <string.h>
#include <unistd.h>

#include <glib-unix.h>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "sys/httpd.h"

#define PATIENCE_SECONDS 900

struct Redirect {
	Httpd *server;
	char *uri, *state;
	GString *typed;
	GHashTable *query;
	GError *error;
	guint reader, deadline;
};

static bool
take(Redirect *redirect, const char *address)
{
	const char *start = strchr(address, '?');
	g_autoptr(GHashTable) query = start
	    ? g_uri_parse_params(start + 1, (gssize)strcspn(start + 1, "#'\"> \t\r\n"),
	          "&", G_URI_PARAMS_WWW_FORM, NULL)
	    : NULL;
	if (!query ||
	    g_strcmp0(g_hash_table_lookup(query, "state"), redirect->state) != 0)
		return false;
	if (!redirect->query)
		redirect->query = g_steal_pointer(&query);
	return true;
}

/* What it returns is the request's state: NULL for an address that is not ours. */
static void *
on_target(void *redirect, const char *target, G_GNUC_UNUSED struct MHD_Connection *from)
{
	return target && take(redirect, target) ? redirect : NULL;
}

static enum MHD_Result
on_request(G_GNUC_UNUSED void *data, struct MHD_Connection *connection,
    G_GNUC_UNUSED const char *path, G_GNUC_UNUSED const char *method,
    G_GNUC_UNUSED const char *version, G_GNUC_UNUSED const char *piece, size_t *size,
    void **taken)
{
	*size = 0;
	const char *text = *taken ? "Close this page, and go back to the terminal.\n"
	                          : "This is not the answer that nightdesk waits for.\n";
	struct MHD_Response *response = MHD_create_response_from_buffer(
	    strlen(text), (void *)text, MHD_RESPMEM_PERSISTENT);
	MHD_add_response_header(response, "Content-Type", "text/plain");
	enum MHD_Result queued = MHD_queue_response(
	    connection, *taken ? MHD_HTTP_OK : MHD_HTTP_BAD_REQUEST, response);
	MHD_destroy_response(response);
	return queued;
}

/* The end of stdin ends nothing: the browser may still come. */
static gboolean
on_input(int fd, G_GNUC_UNUSED GIOCondition condition, void *data)
{
	Redirect *redirect = data;
	char byte = '\n';
	bool open = read(fd, &byte, 1) == 1;
	if (byte != '\n' && redirect->typed->len < 64 * KIB) {
		g_string_append_c(redirect->typed, byte);
		return G_SOURCE_CONTINUE;
	}
	if (!text_is_blank(redirect->typed->str) &&
	    !take(redirect, redirect->typed->str)) {
		g_autofree char *why = g_strdup_printf(
		    "that address is not this login's: it starts with %s? and has state=%s",
		    redirect->uri, redirect->state);
		if (isatty(fd))
			report("%s", why);
		else if (!redirect->error)
			fail(&redirect->error, EX_DATAERR, "%s", why);
	}
	g_string_truncate(redirect->typed, 0);
	if (!open)
		redirect->reader = 0;
	return open;
}

static void
on_deadline(void *data)
{
	Redirect *redirect = data;
	redirect->deadline = 0;
	if (!redirect->error)
		fail(&redirect->error, EX_TEMPFAIL, "nobody signed in within %d minutes",
		    PATIENCE_SECONDS / 60);
}

Redirect *
redirect_new(int port, const char *state, GError **err)
{
	g_autoptr(Redirect) redirect = g_new(Redirect, 1);
	*redirect = (Redirect){ .state = g_strdup(state), .typed = g_string_new(NULL) };
	struct sockaddr_in address = { .sin_family = AF_INET,
		.sin_port = htons(port),
		.sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	struct MHD_Daemon *daemon = MHD_start_daemon(HTTPD_FLAGS, port, NULL, NULL,
	    on_request, NULL, MHD_OPTION_SOCK_ADDR, &address, MHD_OPTION_URI_LOG_CALLBACK,
	    on_target, redirect, MHD_OPTION_END);
	if (!daemon) {
		fail_errno(err, "listen on 127.0.0.1:%d", port);
		return NULL;
	}
	redirect->server = httpd_new(daemon);
	redirect->uri = g_strdup_printf("http://127.0.0.1:%d/callback",
	    MHD_get_daemon_info(daemon, MHD_DAEMON_INFO_BIND_PORT)->port);
	return g_steal_pointer(&redirect);
}

void
redirect_free(Redirect *redirect)
{
	g_clear_pointer(&redirect->server, httpd_free);
	g_clear_pointer(&redirect->query, g_hash_table_unref);
	g_clear_error(&redirect->error);
	g_string_free(redirect->typed, TRUE);
	g_free(redirect->state);
	g_free(redirect->uri);
	g_free(redirect);
}

const char *
redirect_uri(const Redirect *redirect)
{
	return redirect->uri;
}

GHashTable *
redirect_wait(Redirect *redirect, GError **err)
{
	redirect->reader =
	    g_unix_fd_add(STDIN_FILENO, G_IO_IN | G_IO_HUP, on_input, redirect);
	redirect->deadline =
	    g_timeout_add_once(PATIENCE_SECONDS * 1000, on_deadline, redirect);
	while (!redirect->query && !redirect->error)
		g_main_context_iteration(NULL, TRUE);
	g_clear_handle_id(&redirect->reader, g_source_remove);
	g_clear_handle_id(&redirect->deadline, g_source_remove);
	if (!redirect->query)
		g_propagate_error(err, g_steal_pointer(&redirect->error));
	return redirect->query;
}
