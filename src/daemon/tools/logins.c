#include "daemon/tools/logins.h"

#include "daemon/outbox/send.h"
#include "daemon/run/scheduler.h"
#include "daemon/tools/calls.h"
#include "sys/login.h"
#include "tools/hosts.h"

json_t *
logins_of(const Secrets *secrets, const Tool *tool)
{
	json_t *logins = json_array();
	for (guint i = 0; i < tool->hosts->len; i++) {
		const Host *host = tool->hosts->pdata[i];
		g_autofree char *url = host->login ? host_url(host) : NULL;
		if (url)
			json_array_append_new(logins,
			    json_pack("{ss ss}", "name", host->login, "url", url));
	}
	const char *server = field_str(tool->mcp, "server");
	const char *url = field_str(tool->mcp, "url");
	g_autoptr(json_t) login =
	    server && url ? login_load(secrets_root(secrets), server, NULL) : NULL;
	if (login_covers(login, url))
		json_array_append_new(
		    logins, json_pack("{ss ss}", "name", server, "url", url));
	return logins;
}

static char *
cause_of(const char *name)
{
	return g_strconcat("login/", name, NULL);
}

char *
logins_obstacle(Desk *desk, const char *name)
{
	g_autoptr(Tool) tool = builtin_find(desk->builtins, name)
	    ? NULL
	    : calls_tool(&(Call){ .desk = desk, .tool = (char *)name });
	g_autoptr(json_t) logins = tool ? logins_of(desk->secrets, tool) : NULL;
	for (size_t i = 0; i < json_array_size(logins); i++) {
		const char *login = field_str(json_array_get(logins, i), "name");
		g_autoptr(GError) err = NULL;
		if (login_is_usable(desk->root, login, &err))
			continue;
		g_autofree char *cause = cause_of(login);
		if (!messages_has_told(desk, cause))
			messages_notice(desk, NULL, cause, "Calls of %s wait, as %s.",
			    name, err->message);
		return g_strdup(err->message);
	}
	return NULL;
}

bool
logins_hold(Call *call)
{
	g_autofree char *obstacle = logins_obstacle(call->desk, call->tool);
	if (obstacle)
		call_finish(
		    call, &(Outcome){ .text = obstacle, .error = true, .held = true });
	return obstacle != NULL;
}

/* Returns whether a lapsed login works again. The held threads then try their calls. */
static bool
review(Desk *desk)
{
	bool any = false;
	g_autoptr(GPtrArray) names = secrets_logins(desk->root);
	for (guint i = 0; i < names->len; i++) {
		const char *name = names->pdata[i];
		g_autofree char *cause = cause_of(name);
		if (!messages_has_told(desk, cause) ||
		    !login_is_usable(desk->root, name, NULL))
			continue;
		messages_all_clear(desk, cause);
		any = true;
	}
	if (any)
		scheduler_release(desk, (Hold){ .kind = HOLD_LOGIN });
	return any;
}

/* Resuming the desk also starts the approved calls that were held. */
static void
on_secret_change(G_GNUC_UNUSED const char *path, G_GNUC_UNUSED guint32 mask, void *desk)
{
	if (review(desk))
		desk_resume(desk);
}

static bool
start(Desk *desk, G_GNUC_UNUSED GError **err)
{
	watch_add(desk->watch, "secrets", false, on_secret_change, desk);
	return true;
}

static void
resume(Desk *desk)
{
	review(desk);
}

const Part logins_part = { .start = start, .resume = resume };
