#include "sys/login.h"

#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include <glib-unix.h>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "sys/http.h"

struct LoginWait {
	Secrets *secrets;
	char *name, *url;
	Time refused;
	bool renewed;
	int pipe; /* the renewal's stderr, or -1 */
	GString *said;
	guint source;
	LoginReady *ready;
	void *data;
};

bool
login_check_name(const char *name, GError **err)
{
	return g_regex_match_simple("^\\w[\\w-]{0,63}\\z", name, G_REGEX_RAW, 0) ||
	    fail(err, EX_USAGE, "a login's name is up to 64 letters, digits, _ and -");
}

static char *
path_of(const char *name)
{
	return g_strconcat("secrets/", name, LOGIN_SUFFIX, NULL);
}

json_t *
login_load(int root, const char *name, GError **err)
{
	if (!login_check_name(name, err))
		return NULL;
	g_autofree char *path = path_of(name);
	g_autoptr(GError) cause = NULL;
	g_autofree char *text = file_read_text(root, path, MIB, &cause);
	g_autoptr(json_t) login = text ? json_from_text(text, strlen(text), NULL) : NULL;
	if (field_str(login, "url") && field_str(login, "token_url") &&
	    field_str(login, "client_id") && field_str(login, "access_token"))
		return g_steal_pointer(&login);
	fail(err, EX_NOPERM, "the login %s %s%s; sign in with 'nightdesk login %s'", name,
	    !cause                        ? "is damaged"
	        : error_is_missing(cause) ? "has not been made"
	                                  : "cannot be read: ",
	    cause && !error_is_missing(cause) ? cause->message : "", name);
	return NULL;
}

bool
login_save(int root, const char *name, const json_t *login, GError **err)
{
	g_autofree char *file = g_strconcat(name, LOGIN_SUFFIX, NULL);
	g_autofree char *text = json_to_text(login);
	return secrets_save(root, file, text, err);
}

int
login_lock(int root, const char *name, GError **err)
{
	if (!file_make_dirs(root, "secrets", err))
		return -1;
	g_autofree char *path = g_strconcat("secrets/.", name, ".lock", NULL);
	autoclose int fd = openat(root, path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	if (fd >= 0 && flock(fd, LOCK_EX) == 0)
		return g_steal_fd(&fd);
	fail_errno(err, "lock %s", path);
	return -1;
}

static char *
origin_of(const char *url)
{
	g_autofree char *scheme = NULL, *host = NULL;
	int port = -1;
	if (!url ||
	    !g_uri_split_network(url, G_URI_FLAGS_NONE, &scheme, &host, &port, NULL))
		return NULL;
	g_autofree char *lower = g_ascii_strdown(host, -1);
	int usual = g_str_equal(scheme, "https") ? 443 : 80;
	return g_strdup_printf("%s %s %d", scheme, lower, port < 0 ? usual : port);
}

bool
login_covers(const json_t *login, const char *url)
{
	g_autofree char *own = origin_of(field_str(login, "url"));
	g_autofree char *other = origin_of(url);
	return own && g_strcmp0(own, other) == 0;
}

static json_t *
load_usable(int root, const char *name, GError **err)
{
	g_autoptr(json_t) login = login_load(root, name, err);
	if (!field_str(login, "lapsed"))
		return g_steal_pointer(&login);
	fail(err, EX_NOPERM,
	    "the login %s has lapsed (%s); sign in again with 'nightdesk login %s'", name,
	    field_str(login, "lapsed"), name);
	return NULL;
}

bool
login_is_usable(int root, const char *name, GError **err)
{
	g_autoptr(json_t) login = load_usable(root, name, err);
	return login != NULL;
}

void
login_cancel(LoginWait *wait)
{
	g_clear_handle_id(&wait->source, g_source_remove);
	close_fdp(&wait->pipe);
	g_string_free(wait->said, TRUE);
	g_free(wait->name);
	g_free(wait->url);
	g_free(wait);
}

static void
finish(LoginWait *wait, LoginToken token)
{
	wait->ready(&token, wait->data);
	login_cancel(wait);
}

static void look(void *data);

static gboolean
on_renewal_output(int fd, G_GNUC_UNUSED GIOCondition condition, void *data)
{
	LoginWait *wait = data;
	char bytes[KIB];
	ssize_t size = read(fd, bytes, sizeof bytes);
	if (size > 0) {
		g_string_append_len(wait->said, bytes, size);
		return G_SOURCE_CONTINUE;
	}
	look(wait);
	return G_SOURCE_REMOVE;
}

/* Runs in the child. The desk is known only by its descriptor. */
static void
detach(void *root)
{
	if (setsid() < 0 || fchdir(*(const int *)root) < 0)
		_exit(EX_OSERR);
}

static bool
start_renewal(LoginWait *wait, Time issued, GError **err)
{
	int root = secrets_root(wait->secrets);
	g_autofree char *program = file_beside_program("nightdeskd");
	g_autofree char *which = g_strdup_printf("--issued=%" G_GINT64_FORMAT, issued);
	char *argv[] = { program, "login", "-d", ".", "--renew", which, wait->name,
		NULL };
	if (!g_spawn_async_with_pipes(NULL, argv, NULL, G_SPAWN_STDOUT_TO_DEV_NULL,
	        detach, &root, NULL, NULL, NULL, &wait->pipe, err))
		return false;
	wait->renewed = true;
	wait->refused = wait->refused ? issued : 0;
	wait->source =
	    g_unix_fd_add(wait->pipe, G_IO_IN | G_IO_HUP, on_renewal_output, wait);
	return true;
}

/* Returns the login if its token will do. NULL without an error: a renewal has started.
 */
static json_t *
load_fresh(LoginWait *wait, GError **err)
{
	g_autoptr(json_t) login =
	    load_usable(secrets_root(wait->secrets), wait->name, err);
	if (!login)
		return NULL;
	if (!login_covers(login, wait->url)) {
		fail(err, EX_CONFIG, "the login %s is for %s, and goes to no other host",
		    wait->name, field_str(login, "url"));
		return NULL;
	}
	Time issued = field_int(login, "issued"), due = field_int(login, "renew_at");
	bool refused = wait->refused && wait->refused == issued;
	if (!refused && (!due || g_get_real_time() < due))
		return g_steal_pointer(&login);
	if (!wait->renewed) {
		start_renewal(wait, issued, err);
		return NULL;
	}
	/* A token that is due at once is still the newest that there is. */
	if (!refused && !wait->said->len)
		return g_steal_pointer(&login);
	const char *said = wait->said->str;
	if (g_str_has_prefix(said, "nightdesk: "))
		said += strlen("nightdesk: ");
	g_autofree char *why = secrets_quote(wait->secrets, said, 300);
	fail(err, EX_TEMPFAIL, "the login %s could not be renewed: %s", wait->name, why);
	return NULL;
}

static void
look(void *data)
{
	LoginWait *wait = data;
	wait->source = 0;
	g_autoptr(GError) err = NULL;
	g_autoptr(json_t) login = load_fresh(wait, &err);
	if (err)
		finish(wait, (LoginToken){ .error = err->message });
	if (!login)
		return;
	/* The server may repeat the token before inotify has told us of it. */
	const char *token = field_str(login, "access_token");
	if (!secrets_find(wait->secrets, token))
		secrets_reload(wait->secrets);
	g_autofree char *header = http_header_line("Authorization: Bearer ", token);
	finish(
	    wait, (LoginToken){ .header = header, .issued = field_int(login, "issued") });
}

LoginWait *
login_token(Secrets *secrets, const char *name, const char *url, Time refused,
    LoginReady *ready, void *data)
{
	LoginWait *wait = g_new(LoginWait, 1);
	*wait = (LoginWait){ .secrets = secrets,
		.name = g_strdup(name),
		.url = g_strdup(url),
		.refused = refused,
		.pipe = -1,
		.said = g_string_new(NULL),
		.ready = ready,
		.data = data };
	wait->source = g_timeout_add_once(0, look, wait);
	return wait;
}
