#include "tools/launch.h"

#include <errno.h>
#include <fcntl.h>

#include "base/error.h"
#include "base/file.h"
#include "sys/sandbox.h"
#include "tools/credentials.h"
#include "tools/hosts.h"
#include "tools/proxy.h"

/* Checks before the start that the hosts' secrets are set, so that no work is half done.
 */
static bool
check_secrets(const Tool *tool, Secrets *secrets, GError **err)
{
	for (guint i = 0; i < tool->hosts->len; i++) {
		const Host *host = tool->hosts->pdata[i];
		g_autofree char *headers = g_strjoinv("\n", host->headers);
		g_autofree char *filled = secrets_fill(secrets, headers, err);
		if (!filled)
			return false;
	}
	return true;
}

static GStrv
environment(const Tool *tool, Secrets *secrets, const char *const *more, GError **err)
{
	g_auto(GStrv) env = more ? g_strdupv((GStrv)more) : g_new0(char *, 1);
	const char *name;
	json_t *value;
	json_object_foreach(json_object_get(tool->front, "env"), name, value) {
		const char *typed = json_string_value(value);
		g_autofree char *filled = secrets_fill(secrets, typed, err);
		if (!filled)
			return NULL;
		/* $HOME is /tmp in the sandbox, so the tool cannot expand ~. */
		g_autofree char *path =
		    g_str_has_prefix(typed, "~/") ? sandbox_expand(NULL, filled) : NULL;
		env = g_environ_setenv(env, name, path ?: filled, FALSE);
	}
	return g_steal_pointer(&env);
}

/* Refuses a work/ that is a repository: git would run what its config says, unconfined.
 */
static bool
check_not_repository(const char *work, GError **err)
{
	for (const char *const *sign = (const char *[]){ ".git/config", ".git/commondir",
	         ".git/hooks", "HEAD", NULL };
	     *sign; sign++) {
		g_autofree char *path = g_build_filename(work, *sign, NULL);
		/* A .git that is no folder points git at a repository elsewhere. */
		if (file_exists(AT_FDCWD, path) || errno == ENOTDIR)
			return fail(err, EX_NOPERM,
			    "git would take orders from work/%.4s, and this tool has no sandbox; move that into a folder of its own",
			    *sign);
	}
	return true;
}

static Child *
spawn(Tool *tool, Secrets *secrets, Http *http, const SpawnRequest *request, bool offline,
    GError **err)
{
	g_autofree char *work = g_build_filename(tool->desk, "work", NULL);
	g_auto(GStrv) env = environment(tool, secrets, request->env, err);
	if (!env || !check_secrets(tool, secrets, err) ||
	    (tool->unconfined && !request->dir && !check_not_repository(work, err)))
		return NULL;

	/* The program may be a symlink to one that lies elsewhere. */
	g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
	g_strv_builder_addv(builder, (const char **)tool->read);
	if (g_path_is_absolute(request->argv[0]))
		g_strv_builder_add(builder, request->argv[0]);
	g_auto(GStrv) read = g_strv_builder_end(builder);

	SpawnRequest whole = *request;
	whole.env = (const char *const *)env;
	whole.unconfined = tool->unconfined;
	whole.dir = request->dir ?: work;
	whole.sandbox = (Sandbox){ .desk = tool->desk,
		.work = request->sandbox.work,
		.read = (const char *const *)read,
		.write = (const char *const *)tool->write,
		.own = g_file_test(tool->dir, G_FILE_TEST_IS_DIR) ? tool->dir : NULL,
		.memory = tool->memory };
	whole.sandbox.work.access = WORK_COMMON;
	if (tool->hosts->len && !offline)
		whole.proxy = proxy_new(tool, secrets, http);
	return spawn_start(&whole);
}

Child *
tool_spawn(
    Tool *tool, Secrets *secrets, Http *http, const SpawnRequest *request, GError **err)
{
	return spawn(tool, secrets, http, request, false, err);
}

/*
 * Without a sandbox, Python is kept from importing what the agent left in work/. That
 * also takes a script's own folder from its path, so the tool's is put back.
 */
static GStrv
call_environment(const Tool *tool, const Launch *launch)
{
	GStrv env = g_environ_setenv(NULL, "NIGHTDESK_KEY", launch->key, TRUE);
	if (launch->config && config_get(launch->config, "timezone") &&
	    !field_str(json_object_get(tool->front, "env"), "TZ"))
		env = g_environ_setenv(env, "TZ", zone_name(launch->config->zone), TRUE);
	if (!tool->unconfined)
		return env;
	g_autofree char *work = g_build_filename(tool->desk, "work", NULL);
	const char *const defaults[][2] = { { "NIGHTDESK_WORK", work },
		{ "PYTHONSAFEPATH", "1" }, { "PYTHONPATH", tool->dir } };
	for (size_t i = 0; i < G_N_ELEMENTS(defaults); i++)
		if (!field_str(json_object_get(tool->front, "env"), defaults[i][0]))
			env = g_environ_setenv(env, defaults[i][0], defaults[i][1], TRUE);
	return env;
}

Child *
tool_launch(Tool *tool, Secrets *secrets, Http *http, const Launch *launch, GError **err)
{
	g_autofree char *program = g_build_filename(tool->dir, launch->program, NULL);
	g_auto(GStrv) env = call_environment(tool, launch);
	g_autofree char *args = json_to_text(launch->args);
	g_autoptr(GBytes) input = bytes_take_text(g_strconcat(args, "\n", NULL));
	/* Nobody has approved a preview, so it must not start among the agent's files. */
	bool outside_work = tool->unconfined && g_str_equal(launch->program, "preview");
	return spawn(tool, secrets, http,
	    &(SpawnRequest){ .argv = (const char *[]){ program, NULL },
	        .env = (const char *const *)env,
	        .dir = outside_work ? "/" : NULL,
	        .sandbox.work = launch->work,
	        .input = input,
	        .limit = launch->limit,
	        .timeout = tool->timeout,
	        .done = launch->done,
	        .data = launch->data },
	    launch->offline, err);
}
