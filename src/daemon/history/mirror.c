/*
 * mirror.c - push the desk's history to another repository.
 *
 *	mirror   {to, commit}: the last push that went through
 *
 * The mirror is never read, and never forced: what it has that the desk lacks is
 * for a person to look at. A paused desk does not push, so that trying out a backup
 * leaves the mirror alone.
 */
#include "daemon/history/mirror.h"

#include "base/text.h"
#include "daemon/outbox/send.h"
#include "history/repo.h"
#include "sys/alarm.h"
#include "sys/spawn.h"

#define DEBOUNCE (5 * G_TIME_SPAN_SECOND)
#define FIRST_RETRY G_TIME_SPAN_MINUTE
#define RAREST_RETRY G_TIME_SPAN_HOUR
#define TIMEOUT (10 * G_TIME_SPAN_MINUTE)

typedef struct Mirror {
	char *to; /* NULL without a mirror */
	Alarm *alarm;
	bool planned;
	Child *push;
	json_t *pushing; /* the row, should it go through */
	int failures;
} Mirror;

const char *
mirror_place(const Config *config)
{
	return json_string_value(config_get(config, "mirror"));
}

json_t *
mirror_owed(const char *desk, const Table *table, const char *to)
{
	g_autoptr(Repo) repo = repo_open(desk, false, NULL);
	g_autoptr(git_commit) tip = NULL;
	if (!repo || !repo_tip(repo, &tip, NULL) || !tip)
		return NULL;
	g_autoptr(json_t) last = table_get(table, "mirror");
	g_autoptr(json_t) next =
	    json_pack("{ss ss}", "to", to, "commit", git_oid_tostr_s(git_commit_id(tip)));
	return json_equal(last, next) ? NULL : g_steal_pointer(&next);
}

/* Git gives the cause first, and advice last. */
char *
mirror_explain(const SpawnResult *result)
{
	if (result->end != SPAWN_EXITED || !result->error || !result->err->len)
		return spawn_explain(result, NULL);
	g_autofree char *words = text_line(result->err->str, 400);
	return g_strconcat("failed: ", words, NULL);
}

Child *
mirror_push(const char *desk, const json_t *owed, bool dry, SpawnDone *done, void *data)
{
	g_autofree char *refspec =
	    g_strconcat(field_str(owed, "commit"), ":" BRANCH_REF, NULL);
	const char *socket = g_getenv("SSH_AUTH_SOCK");
	g_autofree char *agent =
	    socket ? g_strconcat("SSH_AUTH_SOCK=", socket, NULL) : NULL;
	return spawn_start(&(SpawnRequest){
	    .argv = (const char *[]){ "git", "-c", "advice.pushUpdateRejected=false",
	        "push", "--quiet", dry ? "--dry-run" : "--no-dry-run", "--",
	        field_str(owed, "to"), refspec, NULL },
	    .env = (const char *[]){ "GIT_TERMINAL_PROMPT=0", agent, NULL },
	    .unconfined = true,
	    .dir = desk,
	    .timeout = TIMEOUT,
	    .done = done,
	    .data = data });
}

static void push(void *data);

static void
push_after(Desk *desk, GTimeSpan delay)
{
	Mirror *mirror = desk->mirror;
	if (!mirror->to || mirror->planned || mirror->push)
		return;
	mirror->planned = true;
	alarm_set(mirror->alarm, desk_now(desk) + delay);
}

static void
push_soon(Desk *desk)
{
	push_after(desk, desk_is_finishing(desk) ? 0 : DEBOUNCE);
}

static void
pushed(const SpawnResult *result, void *data)
{
	Desk *desk = data;
	Mirror *mirror = desk->mirror;
	g_autoptr(json_t) row = g_steal_pointer(&mirror->pushing);
	mirror->push = NULL;
	if (!result->error) {
		mirror->failures = 0;
		store_put(desk->store, "mirror", json_incref(row));
		messages_all_clear(desk, "mirror");
		push_soon(desk);
		return;
	}
	/* Git's words change with each commit, so they stay out of the notice. */
	g_autofree char *why = mirror_explain(result);
	g_autofree char *redacted = secrets_redact(desk->secrets, why);
	report_or_drop("a push to the mirror %s", redacted);
	messages_notice(desk, NULL, "mirror",
	    "The mirror is behind, since a push to it failed. It is tried now and then; "
	    "'nightdesk doctor' says why it fails.");
	push_after(desk, backoff(++mirror->failures, FIRST_RETRY, RAREST_RETRY));
}

static void
push(void *data)
{
	Desk *desk = data;
	Mirror *mirror = desk->mirror;
	mirror->planned = false;
	if (desk_is_leaving(desk) || desk_is_paused(desk, NULL))
		return;
	mirror->pushing = mirror_owed(desk->path, desk->table, mirror->to);
	if (mirror->pushing)
		mirror->push =
		    mirror_push(desk->path, mirror->pushing, false, pushed, desk);
}

static void
on_branch_change(G_GNUC_UNUSED const char *path, G_GNUC_UNUSED guint32 mask, void *desk)
{
	push_soon(desk);
}

static bool
check(Config *config, GError **err)
{
	if (!yaml_check(config->yaml, "mirror",
	        JSON_TEXT({ "type" : "string", "minLength" : 1, "maxLength" : 2000 }),
	        err))
		return false;
	const char *to = mirror_place(config);
	if (!to || !g_regex_match_simple("^\\w+://[^/@]*:[^/]*@", to, 0, 0))
		return true;
	fail(err, EX_CONFIG,
	    "mirror: a password here would be pushed with the rest; use an SSH key, or git's credential helper");
	return yaml_blame(config->yaml, err);
}

static bool
start(Desk *desk, G_GNUC_UNUSED GError **err)
{
	desk->mirror = g_new0(Mirror, 1);
	desk->mirror->alarm = alarm_new(desk->clock, push, desk);
	watch_add(desk->watch, ".git/refs/heads", false, on_branch_change, desk);
	return true;
}

static void
mirror_reset(Mirror *mirror, const char *to)
{
	alarm_set(mirror->alarm, 0);
	g_clear_pointer(&mirror->push, spawn_cancel);
	json_decref(mirror->pushing);
	g_free(mirror->to);
	*mirror = (Mirror){ .to = g_strdup(to), .alarm = mirror->alarm };
}

static void
configure(Desk *desk)
{
	if (g_strcmp0(desk->mirror->to, mirror_place(desk->config)) == 0)
		return;
	mirror_reset(desk->mirror, mirror_place(desk->config));
	push_soon(desk);
}

static bool
busy(Desk *desk)
{
	const Mirror *mirror = desk->mirror;
	return !desk_is_leaving(desk) &&
	    (mirror->push || (mirror->planned && !mirror->failures));
}

static void
stop(Desk *desk)
{
	mirror_reset(desk->mirror, NULL);
	alarm_free(desk->mirror->alarm);
	g_free(desk->mirror);
}

static void
clock_stepped(Desk *desk, GTimeSpan step)
{
	alarm_shift(desk->mirror->alarm, step);
}

const Part mirror_part = {
	.check = check,
	.start = start,
	.configure = configure,
	.resume = push_soon,
	.busy = busy,
	.stop = stop,
	.clock_stepped = clock_stepped,
};
