#include "daemon/timers/checks.h"

#include "base/id.h"
#include "base/text.h"
#include "base/workdir.h"
#include "daemon/outbox/send.h"
#include "daemon/timers/look.h"
#include "daemon/timers/reload.h"
#include "daemon/timers/watched.h"
#include "daemon/timers/when_tool.h"
#include "daemon/tools/folders.h"
#include "state/timer_text.h"
#include "timers/timer.h"

#define MOST_ERRORS 600 /* bytes of the stderr of a when: */

struct Checks {
	Desk *desk;
	CheckHooks hooks;
	GHashTable *by_name; /* of the timer */
};

/* A when: that is running, and then the look at a watch:. */
typedef struct {
	Checks *checks;
	char *name;
	json_t *fields;
	bool first_look; /* at new URLs, apart from any slot */
	Time asked;
	PathLock *lock; /* on the common area of work/, which it may write */
	Child *child;
	char *output;
	PrivateUse *files;
	bool private; /* its when: could read something private */
	Look *look;
	Time slot;
	GError *problem; /* why there is no child */
	guint idle;      /* reports that */
} Check;

static void
check_free(void *data)
{
	Check *check = data;
	if (check->child)
		spawn_cancel(check->child);
	g_clear_pointer(&check->files, private_use_free);
	g_clear_handle_id(&check->idle, g_source_remove);
	g_clear_error(&check->problem);
	g_clear_pointer(&check->lock, path_lock_free);
	g_clear_pointer(&check->look, look_free);
	g_free(check->name);
	g_free(check->output);
	json_decref(check->fields);
	g_free(check);
}

/* A when: that cannot give an answer must not pass for one that finds nothing. */
static Fate
judge(const Check *check, const SpawnResult *result)
{
	Desk *desk = check->checks->desk;
	g_autofree char *cause = id_key("timer-when/", check->name);
	bool unrunnable = result->status == 126 || result->status == 127;
	bool down = result->status == EX_TEMPFAIL &&
	    when_names_tool(field_str(check->fields, "when"));
	if (result->end == SPAWN_EXITED && !unrunnable && !down) {
		messages_all_clear(desk, cause);
		return result->status ? FATE_UNMET : FATE_NONE;
	}
	/* The command's stderr is outside content, and stays out of the daemon's own
	 * words. */
	g_autofree char *path = timer_path(check->name);
	messages_notice(desk, NULL, cause, "%s: when: %s%s, so the timer did not fire.",
	    path, result->error,
	    unrunnable ? " (no such command in the sandbox)"
	        : down ? " (its source is down)"
	               : "");
	return FATE_WHEN_FAILED;
}

/* Why a when: failed, in its own words or else in ours. */
static char *
errors_of(Desk *desk, const SpawnResult *result)
{
	g_autofree char *text = result->err->len
	    ? text_decode(result->err->str, result->err->len, NULL)
	    : g_strdup(result->end == SPAWN_EXITED ? "" : result->error);
	g_autofree char *redacted = secrets_redact(desk->secrets, text);
	return text_clip(g_strstrip(redacted), MOST_ERRORS, NULL);
}

/* Whether the timer still has the conditions with which the check began. */
static bool
is_current(const Check *check)
{
	static const char *const keys[] = { "when", "watch", "digest" };
	g_autoptr(json_t) fields = timer_files_fields(check->checks->desk, check->name);
	for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
		const json_t *was = json_object_get(check->fields, keys[i]),
		             *is = json_object_get(fields, keys[i]);
		if ((was || is) && !json_equal(was, is))
			return false;
	}
	return fields != NULL;
}

static bool
conclude(const Check *check, const WhenResult *result)
{
	const CheckHooks *hooks = &check->checks->hooks;
	return hooks->conclude(check->name, result, hooks->data);
}

static void
end_check(Check *check)
{
	Checks *checks = check->checks;
	g_hash_table_remove(checks->by_name, check->name);
	checks->hooks.ended(checks->hooks.data);
}

static void
on_looked(const Findings *findings, void *data)
{
	Check *check = data;
	if (is_current(check)) {
		g_autofree char *output = g_strconcat(check->output ?: "",
		    check->output ? "\n\n" : "", findings->news, NULL);
		g_autofree char *errors = findings->errors
		    ? text_clip(findings->errors, MOST_ERRORS, NULL)
		    : NULL;
		Fate obstacle = findings->news ? FATE_NONE
		    : errors                   ? FATE_UNREACHABLE
		                               : FATE_UNCHANGED;
		bool fired = !check->first_look &&
		    conclude(check,
		        &(WhenResult){ check->asked, obstacle, output, 0, errors,
		            findings->links, check->private && check->output });
		look_commit(check->look, fired);
		watched_clear_new(check->checks->desk, check->name);
	}
	end_check(check);
}

static void
start_look(Check *check)
{
	check->look = look_start(check->checks->desk, check->name, check->fields,
	    check->first_look, on_looked, check);
}

static void
on_checked(const SpawnResult *result, void *data)
{
	Check *check = data;
	Desk *desk = check->checks->desk;
	check->child = NULL;
	check->private = check->files && private_use_update(check->files);
	g_clear_pointer(&check->files, private_use_free);
	if (is_current(check)) {
		g_autofree char *output =
		    text_decode(result->out->str, result->out->len, NULL);
		g_autofree char *errors = errors_of(desk, result);
		g_autoptr(json_t) whole = timer_text_unseal(desk->table, check->fields);
		check->output = text_is_blank(output) ? NULL : g_steal_pointer(&output);
		Fate obstacle = judge(check, result);
		if (!obstacle && json_object_get(whole, "watch")) {
			g_clear_pointer(&check->lock, path_lock_free);
			start_look(check);
			return;
		}
		conclude(check,
		    &(WhenResult){ check->asked, obstacle, check->output, result->status,
		        errors, NULL, check->private && check->output });
	}
	end_check(check);
}

static void
on_not_started(void *data)
{
	Check *check = data;
	check->idle = 0;
	g_autoptr(GString) none = g_string_new(NULL);
	on_checked(
	    &(SpawnResult){ SPAWN_NOT_STARTED, -1, check->problem->message, none, none },
	    check);
}

static void
run_check(void *data)
{
	Check *check = data;
	Desk *desk = check->checks->desk;
	const char *command = field_str(check->fields, "when");
	g_autofree char *key =
	    g_strdup_printf("timer:%s@%" G_GINT64_FORMAT, check->name, check->slot);
	check->child = when_start(
	    desk, command, key, &check->files, on_checked, check, &check->problem);
	if (!check->child)
		check->idle = g_idle_add_once(on_not_started, check);
}

void
checks_start(Checks *checks, const Row *queued, bool first_look)
{
	const char *name = field_str(queued->value, "name");
	Desk *desk = checks->desk;
	if (g_hash_table_size(checks->by_name) == MAX_CHECKS ||
	    g_hash_table_contains(checks->by_name, name))
		return;
	Check *check = g_new(Check, 1);
	*check = (Check){ .checks = checks,
		.name = g_strdup(name),
		.fields = timer_files_fields(desk, name),
		.asked = desk_now(desk),
		.slot = field_int(queued->value, "time"),
		.first_look = first_look };
	g_hash_table_insert(checks->by_name, check->name, check);
	if (first_look || !field_str(check->fields, "when")) {
		start_look(check);
		return;
	}
	g_autofree char *work = workdir_root(desk->path);
	check->lock = path_lock_new(folders_locks(desk), NULL);
	path_lock_add(check->lock, PATH_WRITE_COMMON, work);
	path_lock_acquire(check->lock, run_check, check);
}

bool
checks_are_running(const Checks *checks)
{
	return g_hash_table_size(checks->by_name) > 0;
}

Checks *
checks_new(Desk *desk, CheckHooks hooks)
{
	Checks *checks = g_new(Checks, 1);
	*checks = (Checks){ desk, hooks,
		g_hash_table_new_full(g_str_hash, g_str_equal, NULL, check_free) };
	return checks;
}

void
checks_free(Checks *checks)
{
	g_hash_table_unref(checks->by_name);
	g_free(checks);
}
