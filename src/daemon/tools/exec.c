#include "daemon/tools/exec.h"

#include <sysexits.h>

#include "base/text.h"
#include "daemon/events/spill.h"
#include "daemon/outbox/send.h"
#include "daemon/run/budget.h"
#include "daemon/tools/mcp_call.h"
#include "daemon/tools/output.h"
#include "daemon/tools/shell_exec.h"
#include "tools/launch.h"

#define MOST_TRIES 3
#define FIRST_REST G_TIME_SPAN_SECOND
#define LONGEST_REST (10 * G_TIME_SPAN_SECOND)

struct Executor {
	GHashTable *by_key;
	GQueue unsynced; /* in the order of their store_then(); NULL for one that went */
};

typedef struct {
	Executor *jobs;
	Call *call;
	Tool *tool;
	gint64 tries;
	bool idempotent, doubt, cancelled;
	char *trouble; /* what ended the last try, as a predicate */
	char *printed; /* by the last try, or NULL */

	/* It waits for one of these at a time. */
	GList *unsynced;
	Child *child, *check;
	McpCall *remote;
	guint rest;
} Job;

static void proceed(Job *job);

static char *
intent_key(const Call *call)
{
	return g_strconcat("call/", call->key, NULL);
}

bool
exec_have_intent(const Call *call)
{
	g_autofree char *key = intent_key(call);
	return table_has(call->desk->table, key);
}

static void
record(const Job *job, bool doubt)
{
	const Call *call = job->call;
	g_autofree char *key = intent_key(call);
	store_put(call->desk->store, key,
	    json_pack("{ss ss? sI sb sb}", "tool", call->tool, "thread", call->thread,
	        "tries", (json_int_t)job->tries, "idempotent", job->idempotent, "doubt",
	        doubt));
}

/* Stops waiting for a server or for the next try, and takes back one not yet started. */
static void
withdraw(Job *job)
{
	g_clear_handle_id(&job->rest, g_source_remove);
	job->doubt |= job->remote != NULL;
	g_clear_pointer(&job->remote, mcp_call_cancel);
	if (!job->unsynced)
		return;
	g_steal_pointer(&job->unsynced)->data = NULL;
	job->tries--;
	record(job, job->doubt);
}

static void
job_free(void *data)
{
	Job *job = data;
	withdraw(job);
	g_clear_pointer(&job->child, spawn_cancel);
	g_clear_pointer(&job->check, spawn_cancel);
	g_hash_table_remove(job->jobs->by_key, job->call->key);
	g_clear_pointer(&job->tool, tool_unref);
	g_free(job->trouble);
	g_free(job->printed);
	g_free(job);
}

static void
finish(Job *job, Outcome outcome)
{
	Call *call = job->call;
	g_autofree char *key = intent_key(call);
	store_delete(call->desk->store, key);
	outcome.ran = job->tries > 0;
	outcome.cost = job->tool && outcome.ran ? job->tool->cost : 0;
	if (outcome.cost > 0)
		budget_charge(call->desk, call->settings, outcome.cost);
	job_free(job);
	call_finish(call, &outcome);
}

/* Our own words on what went wrong, then whatever the last try printed. */
static void
finish_badly(Job *job, const char *advice)
{
	g_autofree char *text =
	    g_strdup_printf("%s %s.%s%s%s", job->call->tool, job->trouble, advice,
	        job->printed ? "\n" : "", job->printed ? job->printed : "");
	g_autofree char *kept = spill_text(job->call->desk, text);
	finish(job,
	    (Outcome){ .text = kept,
	        .error = true,
	        .unknown = job->doubt,
	        .external = job->printed });
}

static void
finish_unknown(Job *job)
{
	const Call *call = job->call;
	g_autofree char *args = json_to_text(call->args);
	g_autofree char *line = text_line(args, 300);
	g_autofree char *text = g_strdup_printf(
	    "The outcome of a call of %s is unknown: it %s. It may have had its effect, and is not repeated.\n\nIts arguments: %s",
	    call->tool, job->trouble, line);
	messages_send(call->desk,
	    &(Message){ .kind = MESSAGE_NOTICE,
	        .thread = call->thread,
	        .text = text,
	        .tainted = call->tainted });
	finish_badly(job,
	    " The outcome is unknown: it may or may not have had its effect. Do not repeat it without finding out. The owner has been told.");
}

static char *
down_cause(const Job *job)
{
	return g_strconcat("down/", job->call->tool, NULL);
}

static void
finish_down(Job *job)
{
	g_autofree char *cause = down_cause(job);
	messages_notice(job->call->desk, job->call->thread, cause,
	    "The tool %s is down: it keeps saying to try later.", job->call->tool);
	finish_badly(job,
	    " What it depends on is down, so there is no result. Report that; do not guess. The owner has been told.");
}

static void
finish_well(Job *job, const Outcome *outcome)
{
	g_autofree char *cause = down_cause(job);
	messages_all_clear(job->call->desk, cause);
	finish(job, *outcome);
}

static void
finish_with_output(Job *job, const SpawnResult *result, const char *heading)
{
	g_autoptr(json_t) media = json_array();
	g_autofree char *output = output_spill(job->call, result, media);
	g_autofree char *text = g_strconcat(heading, output, NULL);
	finish_well(job,
	    &(Outcome){ .text = text,
	        .external = true,
	        .media = json_array_size(media) ? media : NULL });
}

/* Takes printed. */
static void
note_trouble(Job *job, const char *trouble, char *printed)
{
	g_free(job->trouble);
	g_free(job->printed);
	job->trouble = g_strdup(trouble);
	job->printed = printed;
}

static void
on_rested(void *data)
{
	Job *job = data;
	job->rest = 0;
	proceed(job);
}

static void
try_later(Job *job)
{
	if (job->cancelled || (job->doubt && job->tries >= MOST_TRIES)) {
		proceed(job);
	} else if (job->tries >= MOST_TRIES) {
		finish_down(job);
	} else {
		record(job, job->doubt);
		GTimeSpan rest = backoff(job->tries, FIRST_REST, LONGEST_REST);
		job->rest =
		    g_timeout_add_once(rest / G_TIME_SPAN_MILLISECOND, on_rested, job);
	}
}

/* The last try turned out never to have begun. Only the owner can mend that. */
static void
finish_unstarted(Job *job, const char *why)
{
	const Call *call = job->call;
	g_autofree char *cause = down_cause(job);
	if (!job->cancelled)
		messages_notice(
		    call->desk, call->thread, cause, "The tool %s %s", call->tool, why);
	job->tries--;
	if (job->doubt)
		finish_unknown(job);
	else
		finish_badly(job, " Nothing was done.");
}

static void
on_ran(const SpawnResult *result, void *data)
{
	Job *job = data;
	job->child = NULL;
	if (!result->error) {
		finish_with_output(job, result, "");
		return;
	}
	note_trouble(job, result->error, output_text(job->call->desk, result, true));
	if (result->end == SPAWN_NOT_STARTED) {
		g_autofree char *why = spawn_explain(result, job->call->desk->secrets);
		finish_unstarted(job, why);
	} else if (result->status == EX_TEMPFAIL && !shell_is(job->tool)) {
		try_later(job);
	} else if (result->end == SPAWN_EXITED) {
		job->doubt = false;
		finish_badly(job, "");
	} else {
		/* It would only print as much again. */
		job->idempotent &= result->end != SPAWN_OVERFLOWED;
		job->doubt = true;
		proceed(job);
	}
}

static void
on_answered(const Outcome *answer, void *data)
{
	Job *job = data;
	Desk *desk = job->call->desk;
	job->remote = NULL;
	g_autofree char *text = secrets_redact(desk->secrets, answer->text);
	if (answer->unknown) {
		note_trouble(
		    job, "got no answer from its server", g_steal_pointer(&text));
		job->doubt = true;
		proceed(job);
		return;
	}
	job->tries -= !answer->ran;
	if (!answer->ran && job->doubt) {
		finish_unknown(job);
		return;
	}
	g_autofree char *kept = spill_text(desk, text);
	Outcome outcome = *answer;
	outcome.text = kept;
	finish(job, outcome);
}

static Child *
launch(Job *job, const char *program, SpawnDone *done, GError **err)
{
	const Call *call = job->call;
	Desk *desk = call->desk;
	return tool_launch(job->tool, desk->secrets, desk->http,
	    &(Launch){ program, call->args, call->key, done, job, 0 }, err);
}

static void
on_intent_durable(void *data)
{
	Executor *jobs = data;
	Job *job = g_queue_pop_head(&jobs->unsynced);
	if (!job)
		return;
	job->unsynced = NULL;

	const Call *call = job->call;
	g_autoptr(GError) err = NULL;
	if (shell_is(job->tool))
		job->child = shell_start(call->desk, field_str(call->args, "command"),
		    job->tool->timeout, on_ran, job);
	else if (job->tool->mcp)
		job->remote = mcp_call(
		    call->desk, job->tool, call->args, call->key, on_answered, job);
	else
		job->child = launch(job, "run", on_ran, &err);
	if (err) {
		g_prefix_error(&err, "could not start: ");
		note_trouble(job, err->message, NULL);
		finish_unstarted(job, err->message);
	}
}

static void
try(Job *job)
{
	if (job->cancelled || !job->tool || job->tries >= MOST_TRIES) {
		finish_badly(job, " It did not take effect.");
		return;
	}
	job->tries++;
	record(job, true);
	g_queue_push_tail(&job->jobs->unsynced, job);
	job->unsynced = job->jobs->unsynced.tail;
	store_then(job->call->desk->store, on_intent_durable, job->jobs);
}

/* "No" must be silent, as from test or grep: a script that breaks also exits with 1. */
static void
on_checked(const SpawnResult *result, void *data)
{
	Job *job = data;
	job->check = NULL;
	if (result->status == 0) {
		finish_with_output(job, result,
		    "The call was interrupted, but its check says that it happened.\n");
	} else if (result->status == 1 && !result->err->len) {
		job->doubt = false;
		try(job);
	} else {
		finish_unknown(job);
	}
}

static void
proceed(Job *job)
{
	if (!job->doubt ||
	    (job->idempotent && !job->cancelled && job->tries < MOST_TRIES)) {
		try(job);
		return;
	}
	if (job->tool && !shell_is(job->tool) && tool_has(job->tool, "check"))
		job->check = launch(job, "check", on_checked, NULL);
	if (!job->check)
		finish_unknown(job);
}

static Job *
job_new(Executor *jobs, Call *call, Tool *tool)
{
	g_autofree char *key = intent_key(call);
	g_autoptr(json_t) intent = table_get(call->desk->table, key);
	Job *job = g_new(Job, 1);
	*job = (Job){ .jobs = jobs,
		.call = call,
		.tool = tool ? tool_ref(tool) : NULL,
		.tries = field_int(intent, "tries"),
		.doubt = field_bool(intent, "doubt"),
		.idempotent = tool && tool->idempotent &&
		    (!intent || field_bool(intent, "idempotent")),
		.trouble = g_strdup("was interrupted when nightdesk stopped") };
	g_hash_table_insert(jobs->by_key, call->key, job);
	call->abandon = job_free;
	call->work = job;
	return job;
}

void
exec_run(Executor *jobs, Call *call, Tool *tool)
{
	if (g_hash_table_contains(jobs->by_key, call->key))
		call_fail(call,
		    "Not run: the same call, with the same arguments, is under way.");
	else
		proceed(job_new(jobs, call, tool));
}

bool
exec_hold(const Executor *jobs, const Call *call)
{
	const Job *job = g_hash_table_lookup(jobs->by_key, call->key);
	return job && job->call == call;
}

void
exec_cancel(Executor *jobs, Call *call, Tool *tool)
{
	Job *job = g_hash_table_lookup(jobs->by_key, call->key);
	if (job && job->call != call) {
		call_fail(call, "Not run: it was cancelled.");
		return;
	}
	job = job ? job : job_new(jobs, call, tool);
	job->cancelled = true;
	if (job->child)
		spawn_stop(job->child);
	if (job->child || job->check)
		return;
	withdraw(job);
	note_trouble(job, "was cancelled", NULL);
	proceed(job);
}

Executor *
exec_new(void)
{
	Executor *jobs = g_new0(Executor, 1);
	jobs->by_key = g_hash_table_new(g_str_hash, g_str_equal);
	return jobs;
}

void
exec_free(Executor *jobs)
{
	g_hash_table_unref(jobs->by_key);
	g_queue_clear(&jobs->unsynced);
	g_free(jobs);
}
