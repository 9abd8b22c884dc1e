#include "daemon/tools/exec.h"

#include <sysexits.h>

#include "base/text.h"
#include "daemon/events/spill.h"
#include "daemon/outbox/send.h"
#include "daemon/run/budget.h"
#include "daemon/run/live.h"
#include "daemon/run/outage.h"
#include "daemon/tools/access.h"
#include "daemon/tools/jobs.h"
#include "daemon/tools/logins.h"
#include "daemon/tools/mcp_call.h"
#include "daemon/tools/output.h"
#include "daemon/tools/shell_exec.h"
#include "daemon/tools/urls.h"
#include "state/intent_row.h"
#include "sys/login.h"
#include "tools/launch.h"

#define MAX_TRIES 3
#define FIRST_BACKOFF G_TIME_SPAN_SECOND
#define MAX_BACKOFF (10 * G_TIME_SPAN_SECOND)

struct Executor {
	GHashTable *by_key;
	GQueue unsynced; /* in the order of their store_then(); NULL for a freed Exec */
};

typedef struct {
	Executor *executor;
	Call *call;
	Tool *tool;
	Access *access; /* once the call has its lock */
	gint64 tries;
	bool idempotent, in_doubt, cancelled;
	size_t tokens; /* how many of its logins are ready for the next try */
	char *failure; /* what ended the last try, as a predicate */
	char *output;  /* by the last try, or NULL */

	/* An Exec waits for at most one of these. */
	GList *unsynced;
	Child *child, *check;
	McpCall *remote;
	LoginWait *login;
	guint retry_timer;
	SpawnResult *unswept; /* of a program that has ended, during access_sweep() */
} Exec;

static void advance(Exec *exec);

bool
exec_has_intent(const Call *call)
{
	return intent_row_get(call->desk->table, call->key, NULL);
}

static void
save_intent(const Exec *exec, bool in_doubt)
{
	const Call *call = exec->call;
	intent_row_put(call->desk->store, call->key, call->tool, call->thread,
	    (Intent){ exec->tries, exec->idempotent, in_doubt });
}

/* Stops waiting for a server or a backoff, and uncounts a try that has not started. */
static void
stop_waiting(Exec *exec)
{
	g_clear_handle_id(&exec->retry_timer, g_source_remove);
	g_clear_pointer(&exec->login, login_cancel);
	exec->in_doubt |= exec->remote != NULL;
	g_clear_pointer(&exec->remote, mcp_call_cancel);
	if (!exec->unsynced)
		return;
	g_steal_pointer(&exec->unsynced)->data = NULL;
	exec->tries--;
	save_intent(exec, exec->in_doubt);
}

static SpawnResult *
result_copy(const SpawnResult *result)
{
	SpawnResult *copy = g_memdup2(result, sizeof *result);
	copy->error = g_strdup(result->error);
	copy->out = g_string_new_len(result->out->str, (gssize)result->out->len);
	copy->err = g_string_new_len(result->err->str, (gssize)result->err->len);
	return copy;
}

static void
result_free(SpawnResult *result)
{
	g_free((char *)result->error);
	g_string_free(result->out, TRUE);
	g_string_free(result->err, TRUE);
	g_free(result);
}

static void
exec_free(void *data)
{
	Exec *exec = data;
	stop_waiting(exec);
	g_clear_pointer(&exec->child, spawn_cancel);
	g_clear_pointer(&exec->check, spawn_cancel);
	g_hash_table_remove(exec->executor->by_key, exec->call->key);
	g_clear_pointer(&exec->tool, tool_unref);
	g_clear_pointer(&exec->access, access_free);
	g_clear_pointer(&exec->unswept, result_free);
	g_free(exec->failure);
	g_free(exec->output);
	g_free(exec);
}

static bool
is_private(const Exec *exec)
{
	return exec->call->private || (exec->access && access_is_private(exec->access));
}

static void
finish(Exec *exec, Outcome outcome)
{
	Call *call = exec->call;
	intent_row_delete(call->desk->store, call->key);
	outcome.ran = exec->tries > 0;
	outcome.cost = exec->tool && outcome.ran ? exec->tool->cost : 0;
	bool has_links = exec->tool && exec->tool->links;
	g_autoptr(json_t) links =
	    has_links && !outcome.error ? urls_in_output(call, outcome.text) : NULL;
	outcome.links = links;
	outcome.personal |=
	    outcome.external && exec->tool && exec->tool->risk == RISK_READ && !has_links;
	if (outcome.cost > 0)
		budget_charge(call->desk, call->settings, outcome.cost);
	Access *access = g_steal_pointer(&exec->access);
	g_autofree char *remarks = access ? access_remarks(access) : NULL;
	g_autofree char *text = g_strconcat(outcome.text, remarks, NULL);
	outcome.text = text;
	if (access)
		access_label(access, &outcome, 0);
	exec_free(exec);
	G_GNUC_UNUSED g_autoptr(json_t) seen = json_incref(outcome.seen);
	g_clear_pointer(&access, access_free);
	call_finish(call, &outcome);
}

/*
 * Tells the owner if a login of the tool has lapsed. If the call may be made again, it
 * is then held, which ends exec.
 */
static bool
hold_for_login(Exec *exec, bool repeatable)
{
	g_autofree char *obstacle = logins_obstacle(exec->call->desk, exec->call->tool);
	if (!obstacle || !repeatable || exec->cancelled)
		return false;
	finish(exec, (Outcome){ .text = obstacle, .error = true, .held = true });
	return true;
}

/* The result is our description of the failure, then the last try's output. */
static void
finish_failed(Exec *exec, const char *advice)
{
	g_autofree char *text =
	    g_strdup_printf("%s %s.%s%s%s", exec->call->tool, exec->failure, advice,
	        exec->output ? "\n" : "", exec->output ? exec->output : "");
	g_autofree char *kept = spill_text(exec->call->desk, text, is_private(exec));
	finish(exec,
	    (Outcome){ .text = kept,
	        .error = true,
	        .unknown = exec->in_doubt,
	        .external = exec->output });
}

static void
finish_unknown(Exec *exec)
{
	const Call *call = exec->call;
	g_autofree char *args = json_to_text(call->args);
	g_autofree char *line = text_line(args, 300);
	g_autofree char *text = g_strdup_printf(
	    "The outcome of a call of %s is unknown: it %s. It may have had its effect, and is not repeated.\n\nIts arguments: %s",
	    call->tool, exec->failure, line);
	messages_send(call->desk,
	    &(Message){ .kind = MESSAGE_NOTICE,
	        .thread = call->thread,
	        .text = text,
	        .tainted = call->tainted,
	        .private = call->private });
	finish_failed(exec,
	    " The outcome is unknown: it may or may not have had its effect. Do not repeat it without finding out. The owner has been told.");
}

static char *
notice_cause(const Exec *exec)
{
	return g_strconcat("down/", exec->call->tool, NULL);
}

static void
finish_unavailable(Exec *exec)
{
	g_autofree char *cause = notice_cause(exec);
	messages_notice(exec->call->desk, exec->call->thread, cause,
	    "The tool %s is down: it keeps saying to try later.", exec->call->tool);
	g_autofree char *later = outage_begin(exec->call, cause);
	g_autofree char *advice = g_strconcat(
	    " What it depends on is down, so there is no result; do not guess. The owner has been told. ",
	    later, NULL);
	finish_failed(exec, advice);
}

static void
finish_ok(Exec *exec, const Outcome *outcome)
{
	g_autofree char *cause = notice_cause(exec);
	outage_end(exec->call, cause);
	finish(exec, *outcome);
}

static void
finish_with_output(Exec *exec, const SpawnResult *result, const char *heading)
{
	g_autoptr(json_t) media = json_array();
	g_autofree char *output =
	    output_spill(exec->call, result, media, is_private(exec));
	g_autofree char *text = g_strconcat(heading, output, NULL);
	finish_ok(exec,
	    &(Outcome){ .text = text,
	        .external = true,
	        .media = json_array_size(media) ? media : NULL });
}

/* Takes output. */
static void
set_failure(Exec *exec, const char *failure, char *output)
{
	g_free(exec->failure);
	g_free(exec->output);
	exec->failure = g_strdup(failure);
	exec->output = output;
}

static void
on_backoff_over(void *data)
{
	Exec *exec = data;
	exec->retry_timer = 0;
	advance(exec);
}

static void
retry_later(Exec *exec)
{
	if (exec->cancelled || (exec->in_doubt && exec->tries >= MAX_TRIES)) {
		advance(exec);
	} else if (exec->tries >= MAX_TRIES) {
		finish_unavailable(exec);
	} else {
		save_intent(exec, exec->in_doubt);
		GTimeSpan delay = backoff(exec->tries, FIRST_BACKOFF, MAX_BACKOFF);
		exec->retry_timer = g_timeout_add_once(
		    delay / G_TIME_SPAN_MILLISECOND, on_backoff_over, exec);
	}
}

/* The program could not start. The owner is told, since the model cannot mend that. */
static void
finish_unstarted(Exec *exec, const char *why)
{
	const Call *call = exec->call;
	g_autofree char *cause = notice_cause(exec);
	if (!exec->cancelled)
		messages_notice(
		    call->desk, call->thread, cause, "The tool %s %s", call->tool, why);
	exec->tries--;
	if (exec->in_doubt)
		finish_unknown(exec);
	else
		finish_failed(exec, " Nothing was done.");
}

static void
on_ran(const SpawnResult *result, void *data)
{
	Exec *exec = data;
	exec->child = NULL;
	if (hold_for_login(exec,
	        result->error && result->end == SPAWN_EXITED && !exec->in_doubt &&
	            (exec->idempotent || exec->tool->risk == RISK_READ)))
		return;
	if (!result->error) {
		finish_with_output(exec, result, "");
		return;
	}
	set_failure(exec, result->error, output_text(exec->call->desk, result, true));
	if (result->end == SPAWN_NOT_STARTED) {
		g_autofree char *why = spawn_explain(result, exec->call->desk->secrets);
		finish_unstarted(exec, why);
	} else if (result->status == EX_TEMPFAIL && !shell_is(exec->tool)) {
		retry_later(exec);
	} else if (result->end == SPAWN_EXITED) {
		exec->in_doubt = false;
		bool blind = shell_is(exec->tool) &&
		    shell_access(exec->call->args) == WORK_FOLDER && exec->output &&
		    strstr(exec->output, "No such file");
		finish_failed(
		    exec, blind ? " Without `shared` it sees only your folder." : "");
	} else {
		/* Do not retry a program that overflowed its output: it would again. */
		exec->idempotent &= result->end != SPAWN_OVERFLOWED;
		exec->in_doubt = true;
		advance(exec);
	}
}

static void
on_swept(void *data)
{
	Exec *exec = data;
	SpawnResult *result = g_steal_pointer(&exec->unswept);
	on_ran(result, exec);
	result_free(result);
}

static void
on_ended(const SpawnResult *result, void *data)
{
	Exec *exec = data;
	if (!exec->access || !access_needs_sweep(exec->access)) {
		on_ran(result, exec);
		return;
	}
	exec->child = NULL;
	exec->unswept = result_copy(result);
	access_sweep(exec->access, true, on_swept, exec);
}

/* The result names only the job and its files, so it carries no label of the folder's. */
static void
start_job(Exec *exec)
{
	Outcome labels = { 0 };
	access_label(exec->access, &labels, shell_job_limits(exec->call->desk).time);
	g_autoptr(json_t) seen = json_incref(labels.seen);
	g_autofree char *remarks = access_remarks(exec->access);
	g_autoptr(GError) err = NULL;
	g_autofree char *started = jobs_start(exec->call, &exec->access, &err);
	g_autofree char *text = started
	    ? g_strconcat(started, remarks, NULL)
	    : g_strconcat("Not run: ", err->message, ".", NULL);
	g_clear_pointer(&exec->access, access_free);
	exec->tries -= !started;
	finish(exec,
	    (Outcome){ .text = text, .error = !started, .seen = started ? seen : NULL });
}

static void
on_answered(const Outcome *answer, void *data)
{
	Exec *exec = data;
	Desk *desk = exec->call->desk;
	exec->remote = NULL;
	g_autofree char *text = secrets_redact(desk->secrets, answer->text);
	if (answer->unknown) {
		set_failure(
		    exec, "got no answer from its server", g_steal_pointer(&text));
		exec->in_doubt = true;
		advance(exec);
		return;
	}
	exec->tries -= !answer->ran;
	if (!answer->ran && exec->in_doubt) {
		finish_unknown(exec);
		return;
	}
	if (!answer->ran && hold_for_login(exec, true))
		return;
	g_autofree char *kept = spill_text(desk, text, is_private(exec));
	Outcome outcome = *answer;
	outcome.text = kept;
	finish(exec, outcome);
}

static Child *
launch(Exec *exec, const char *program, SpawnDone *done, GError **err)
{
	const Call *call = exec->call;
	Desk *desk = call->desk;
	return tool_launch(exec->tool, desk->secrets, desk->http,
	    &(Launch){ program, call->args, call->key, done, exec,
	        .work = access_view(exec->access, call), .config = desk->config },
	    err);
}

static void
on_intent_durable(void *data)
{
	Executor *executor = data;
	Exec *exec = g_queue_pop_head(&executor->unsynced);
	if (!exec)
		return;
	exec->unsynced = NULL;

	const Call *call = exec->call;
	g_autoptr(GError) err = NULL;
	if (shell_is(exec->tool) && shell_is_background(call->args)) {
		start_job(exec);
		return;
	}
	if (shell_is(exec->tool))
		exec->child = access_start_shell(exec->access, call,
		    (ShellCommand){
		        .timeout = exec->tool->timeout, .done = on_ended, .data = exec });
	else if (exec->tool->mcp)
		exec->remote = mcp_call(call, exec->tool,
		    access_view(exec->access, call).hidden, on_answered, exec);
	else
		exec->child = launch(exec, "run", on_ended, &err);
	live_show_child(call->desk, call->thread, call->tool, exec->child);
	if (err) {
		g_prefix_error(&err, "could not start: ");
		set_failure(exec, err->message, NULL);
		finish_unstarted(exec, err->message);
	}
}

static void
on_token(const LoginToken *token, void *data)
{
	Exec *exec = data;
	exec->login = NULL;
	if (token->header) {
		exec->tokens++;
		advance(exec);
	} else if (!hold_for_login(exec, !exec->in_doubt)) {
		g_autofree char *failure =
		    g_strconcat("could not start: ", token->error, NULL);
		set_failure(exec, failure, NULL);
		exec->tries++;
		retry_later(exec);
	}
}

/* Logins are renewed before a try, so that one that has lapsed leaves nothing half done.
 */
static bool
await_token(Exec *exec)
{
	Secrets *secrets = exec->call->desk->secrets;
	g_autoptr(json_t) logins = logins_of(secrets, exec->tool);
	const json_t *next = json_array_get(logins, exec->tokens);
	if (next)
		exec->login = login_token(secrets, field_str(next, "name"),
		    field_str(next, "url"), 0, on_token, exec);
	else
		exec->tokens = 0;
	return next != NULL;
}

static void
start_try(Exec *exec)
{
	if (exec->cancelled || !exec->tool || exec->tries >= MAX_TRIES) {
		finish_failed(exec, " It did not take effect.");
		return;
	}
	if (await_token(exec))
		return;
	exec->tries++;
	save_intent(exec, true);
	g_queue_push_tail(&exec->executor->unsynced, exec);
	exec->unsynced = exec->executor->unsynced.tail;
	store_then(exec->call->desk->store, on_intent_durable, exec->executor);
}

/* A check says "no" by status 1 with no stderr, since a broken script also exits with 1.
 */
static void
on_checked(const SpawnResult *result, void *data)
{
	Exec *exec = data;
	exec->check = NULL;
	if (result->status == 0) {
		finish_with_output(exec, result,
		    "The call was interrupted, but its check says that it happened.\n");
	} else if (result->status == 1 && !result->err->len) {
		exec->in_doubt = false;
		start_try(exec);
	} else {
		finish_unknown(exec);
	}
}

static void
advance(Exec *exec)
{
	if (!exec->in_doubt ||
	    (exec->idempotent && !exec->cancelled && exec->tries < MAX_TRIES)) {
		start_try(exec);
		return;
	}
	bool checks =
	    exec->tool && !shell_is(exec->tool) && tool_has(exec->tool, "check");
	/* A call that is cancelled after a crash has not begun yet. */
	if (checks && !exec->access)
		exec->access = access_begin(exec->call, exec->tool, NULL);
	if (checks && exec->access)
		exec->check = launch(exec, "check", on_checked, NULL);
	if (!exec->check)
		finish_unknown(exec);
}

static Exec *
exec_new(Executor *executor, Call *call, Tool *tool)
{
	Intent intent = { .idempotent = true };
	intent_row_get(call->desk->table, call->key, &intent);
	Exec *exec = g_new(Exec, 1);
	*exec = (Exec){ .executor = executor,
		.call = call,
		.tool = tool ? tool_ref(tool) : NULL,
		.tries = intent.tries,
		.in_doubt = intent.doubt,
		.idempotent = tool && tool->idempotent && intent.idempotent,
		.failure = g_strdup("was interrupted when nightdesk stopped") };
	g_hash_table_insert(executor->by_key, call->key, exec);
	call->abandon = exec_free;
	call->work = exec;
	return exec;
}

static void
on_guarded(void *exec)
{
	advance(exec);
}

static void
on_locked(void *data)
{
	Exec *exec = data;
	g_autoptr(GError) err = NULL;
	if (!exec->tool || (exec->access = access_begin(exec->call, exec->tool, &err))) {
		if (exec->access)
			access_guard(exec->access, on_guarded, exec);
		else
			advance(exec);
		return;
	}
	g_prefix_error(&err, "could not start: ");
	set_failure(exec, err->message, NULL);
	exec->tries++;
	finish_unstarted(exec, err->message);
}

void
exec_run(Executor *executor, Call *call, Tool *tool)
{
	if (g_hash_table_contains(executor->by_key, call->key)) {
		call_fail(call,
		    "Not run: the same call, with the same arguments, is under way.");
		return;
	}
	access_lock(call, tool);
	/* Waiting for a job would hold a worker for hours. */
	const PathLock *blocker = path_lock_blocker(call->lock);
	if (blocker && path_lock_job(blocker) && !exec_has_intent(call)) {
		call_fail(call,
		    "Not run: %s is writing files that %s may write too. Try again when it has ended.",
		    path_lock_job(blocker), call->tool);
		return;
	}
	path_lock_acquire(call->lock, on_locked, exec_new(executor, call, tool));
}

bool
exec_is_running(const Executor *executor, const Call *call)
{
	const Exec *exec = g_hash_table_lookup(executor->by_key, call->key);
	return exec && exec->call == call;
}

void
exec_cancel(Executor *executor, Call *call, Tool *tool)
{
	Exec *exec = g_hash_table_lookup(executor->by_key, call->key);
	if (exec && exec->call != call) {
		call_fail(call, "Not run: it was cancelled.");
		return;
	}
	exec = exec ? exec : exec_new(executor, call, tool);
	exec->cancelled = true;
	if (!exec->access)
		g_clear_pointer(&call->lock, path_lock_free);
	if (exec->child)
		spawn_stop(exec->child);
	if (exec->child || exec->check || exec->unswept)
		return;
	stop_waiting(exec);
	set_failure(exec, "was cancelled", NULL);
	advance(exec);
}

Executor *
executor_new(void)
{
	Executor *executor = g_new0(Executor, 1);
	executor->by_key = g_hash_table_new(g_str_hash, g_str_equal);
	return executor;
}

void
executor_free(Executor *executor)
{
	g_hash_table_unref(executor->by_key);
	g_queue_clear(&executor->unsynced);
	g_free(executor);
}
