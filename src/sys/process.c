#include "sys/process.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>

#include "base/error.h"
#include "base/file.h"

#define PROXY_PORT "3128"

/* Each family of programs has its own names for a proxy and for a file of CAs. */
static GStrv
with_proxy(GStrv env, const SpawnProxy *proxy)
{
	static const char *const proxies[] = { "http_proxy", "https_proxy", "HTTP_PROXY",
		"HTTPS_PROXY" };
	static const char *const bundles[] = { "SSL_CERT_FILE", "CURL_CA_BUNDLE",
		"GIT_SSL_CAINFO", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS" };
	for (size_t i = 0; i < G_N_ELEMENTS(proxies); i++)
		env = g_environ_setenv(
		    env, proxies[i], "http://127.0.0.1:" PROXY_PORT, TRUE);
	for (size_t i = 0; proxy->ca_bundle && i < G_N_ELEMENTS(bundles); i++)
		env = g_environ_setenv(env, bundles[i], proxy->ca_bundle, TRUE);
	return g_environ_setenv(env, "NODE_USE_ENV_PROXY", "1", TRUE);
}

static GStrv
environment(const SpawnRequest *request)
{
	const char *path = request->unconfined ? g_getenv("PATH") : NULL;
	GStrv env = g_environ_setenv(NULL, "LANG", "C.UTF-8", TRUE);
	env = g_environ_setenv(env, "PATH",
	    path ? path : "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin", TRUE);
	env = g_environ_setenv(
	    env, "HOME", request->unconfined ? g_get_home_dir() : "/tmp", TRUE);
	if (g_getenv("TZ"))
		env = g_environ_setenv(env, "TZ", g_getenv("TZ"), TRUE);
	if (request->proxy.serve)
		env = with_proxy(env, &request->proxy);
	for (const char *const *entry = request->env; entry && *entry; entry++) {
		g_auto(GStrv) sides = g_strsplit(*entry, "=", 2);
		env = g_environ_setenv(env, sides[0], sides[1], TRUE);
	}
	return env;
}

static GPtrArray *
command_line(const SpawnRequest *request, GError **err)
{
	g_autoptr(GPtrArray) argv = g_ptr_array_new_with_free_func(g_free);
	g_autofree char *shim = file_beside_program("nightdesk-shim");
	Sandbox sandbox = request->sandbox;
	sandbox.tls = request->proxy.serve != NULL;
	sandbox.ca_bundle = request->proxy.ca_bundle;
	if (!request->unconfined && !sandbox_arguments(&sandbox, shim, argv, err))
		return NULL;
	g_ptr_array_add(argv, g_steal_pointer(&shim));
	g_ptr_array_add(argv, g_strdup_printf("%zu", request->sandbox.memory));
	g_ptr_array_add(argv, g_strdup(request->proxy.serve ? PROXY_PORT : "0"));
	for (const char *const *word = request->argv; *word; word++)
		g_ptr_array_add(argv, g_strdup(*word));
	g_ptr_array_add(argv, NULL);
	return g_steal_pointer(&argv);
}

bool
process_start(
    const SpawnRequest *request, const int fds[SHIM_FD + 1], pid_t *pid, GError **err)
{
	/* Make work/ again if it is missing: it is scratch space, which anyone may
	 * delete. */
	g_autofree char *work = request->sandbox.work.access
	    ? g_build_filename(request->sandbox.desk, "work", NULL)
	    : NULL;
	if (work && !file_make_dirs(AT_FDCWD, work, err))
		return false;
	g_autoptr(GPtrArray) argv = command_line(request, err);
	if (!argv)
		return false;

	posix_spawn_file_actions_t actions;
	posix_spawn_file_actions_init(&actions);
	for (int fd = 0; fd <= SHIM_FD; fd++)
		posix_spawn_file_actions_adddup2(&actions, fds[fd], fd);
	posix_spawn_file_actions_addclosefrom_np(&actions, SHIM_FD + 1);
	if (request->dir)
		posix_spawn_file_actions_addchdir_np(&actions, request->dir);

	posix_spawnattr_t attributes;
	sigset_t all;
	sigfillset(&all);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigdefault(&attributes, &all);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGDEF);

	g_auto(GStrv) env = environment(request);
	const char *first = argv->pdata[0];
	int cause =
	    posix_spawn(pid, first, &actions, &attributes, (char **)argv->pdata, env);
	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	return !cause || fail(err, EX_OSERR, "%s: %s", first, g_strerror(cause));
}
