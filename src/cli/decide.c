/*
 * approve, reject and answer do what a person could do by hand: they move a
 * request's file, or put a signature beside it. They check first what the daemon
 * will check, so that a mistake is heard of at once.
 */
#include "cli/decide.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "approvals/approvers.h"
#include "approvals/form.h"
#include "base/config_edit.h"
#include "base/layout.h"
#include "base/text.h"
#include "cli/commands.h"
#include "store/store.h"

static void
decision_clear(Decision *decision)
{
	g_free(decision->reply);
	g_free(decision->key);
	g_free(decision->signature);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Decision, decision_clear)

Request *
decide_find(const Cli *cli, const Table *table, const char *typed, GError **err)
{
	g_autofree char *valid = g_utf8_make_valid(typed, -1);
	g_autofree char *id = request_id_from(valid);
	g_autofree char *closed = request_path(id, FOLDER_CLOSED);
	g_autoptr(Request) request = request_load(table, id);
	if (!request && file_exists(cli->root, closed))
		fail(err, EX_NOINPUT, "request %s is closed; see %s", id, closed);
	else if (!request)
		fail(err, EX_NOINPUT, "no request '%s'; see 'nightdesk pending'", id);
	else if (request->stage != STAGE_OPEN)
		fail(err, EX_NOINPUT, "request %s is already decided", id);
	else if (cli->now >= request->expires)
		fail(err, EX_NOINPUT, "request %s has expired", id);
	else
		return g_steal_pointer(&request);
	return NULL;
}

char *
decide_read_form(int dir, const char *path, GError **err)
{
	g_autoptr(GBytes) bytes = file_read(dir, path, FORM_LIMIT, err);
	return bytes ? text_decode_bytes(bytes, NULL) : NULL;
}

static char *
signature_path(const Request *request, Folder folder, const char *approver)
{
	return g_strdup_printf(
	    "%s/%s.%s.sig", folder_path(folder), request->id, approver);
}

/* The people who have approved, whether or not the daemon knows yet. */
static json_t *
people_for(const Cli *cli, const Config *config, const Request *request)
{
	json_t *people = json_array();
	for (size_t i = 0; i < json_array_size(request->votes); i++)
		strings_add(people, request_vote(request, i).person);
	g_autofree char *moved = request_path(request->id, FOLDER_APPROVED);
	if (file_exists(cli->root, moved))
		strings_add(people, OWNER);

	g_autofree const char **names =
	    json_keys(config ? config_get(config, "approvers") : NULL);
	for (const char **name = names; *name; name++) {
		g_autofree char *path = signature_path(request, FOLDER_APPROVED, *name);
		if (file_exists(cli->root, path))
			strings_add(people, approvers_person(config, *name));
	}
	return people;
}

static bool
write_reply(const Decision *decision, const char *path, const char *text, GError **err)
{
	if (text_is_blank(decision->reply))
		return true;
	g_autofree char *replied = form_add_reply(text, decision->reply);
	return file_deliver(decision->cli->root, folder_path(FOLDER_PENDING), path,
	    replied, strlen(replied), err);
}

static bool
move(const Decision *decision, const Request *request, const char *from, GError **err)
{
	int root = decision->cli->root;
	g_autofree char *to = request_path(request->id, decision->to);
	if (!file_make_dirs(root, folder_path(decision->to), err))
		return false;
	autoclose int folder =
	    openat(root, folder_path(decision->to), O_RDONLY | O_CLOEXEC);
	return (renameat(root, from, root, to) == 0 && fsync(folder) == 0) ||
	    fail_errno(err, "move %s to %s", from, to);
}

/* Whether the daemon will be able to commit what --always or --trust asks for. */
static bool
check_remember(const Decision *decision, const Request *request, GError **err)
{
	if (!decision->always && !decision->trust)
		return true;
	if (!request_can_remember(
	        request, decision->trust ? REMEMBER_TRUST : REMEMBER_ALWAYS, err))
		return false;
	if (decision->trust && g_str_equal(request->trust, request->tool))
		return true;

	g_autoptr(json_t) item = decision->trust
	    ? json_string(request->trust)
	    : json_pack("{ss sO}", "action", "allow", "exactly", request->args);
	g_autoptr(GBytes) config =
	    file_read_beneath(decision->cli->root, CONFIG_FILE, MIB, err);
	g_autoptr(GBytes) edited = config
	    ? config_edit_add(config, decision->trust ? "fetch" : "policy",
	          decision->trust ? "allow" : request->tool, item, err)
	    : NULL;
	return edited != NULL;
}

static bool
order(const Decision *decision, const Request *request, json_t *edited, const char *reply,
    GError **err)
{
	if (!cli_order(decision->cli,
	        json_pack("{ss ss sO* sb sb sb ss*}", "command", "decide", "request",
	            request->id, "args", edited, "edited", edited != NULL, "always",
	            decision->always, "trust", decision->trust, "reply", reply),
	        err))
		return false;
	if (decision->always)
		printf("A rule allows %s with exactly these arguments from now on.\n",
		    request->tool);
	if (decision->trust)
		printf(
		    "From now on %s may see whatever the agent knows.\n", request->trust);
	return true;
}

/* Replaces *text with what the editor saves, and sets *args if those are new. */
static bool
edit(const Request *request, const char *path, char **text, json_t **args, GError **err)
{
	char *saved = decide_edit(*text, err);
	if (!saved)
		return false;
	g_free(*text);
	*text = saved;
	FormState state = form_compare(request, saved, path, args, err);
	if (state == FORM_FOREIGN)
		return fail(err, EX_DATAERR,
		    "nothing was approved: the file is no longer the request");
	return state != FORM_DAMAGED;
}

static bool
check_form(const Decision *decision, const Request *request, const char *path,
    const char *text, GError **err)
{
	g_autoptr(json_t) args = NULL;
	if (decision->to == FOLDER_REJECTED)
		return true;
	if (form_compare(request, text, path, &args, NULL) != FORM_INTACT)
		return fail(err, EX_DATAERR,
		    "%s is not as it was issued; 'nightdesk pending ID' prints that, and 'approve --edit' changes arguments",
		    path);
	g_autofree char *written = form_reply(text);
	if (request->kind == REQUEST_QUESTION && !written &&
	    text_is_blank(decision->reply))
		return fail(err, EX_USAGE,
		    "request %s is a question; use 'nightdesk answer %s TEXT'",
		    request->id, request->id);
	return true;
}

/* Has the person edit the request. Sets *args if they are new, and else saves the reply.
 */
static bool
edit_form(const Decision *decision, const Request *request, const char *path, char **text,
    json_t **args, GError **err)
{
	/* The whole of a private request is edited, and never written to its file. */
	Request unsealed = form_unsealed(request);
	g_autofree char *earlier = form_reply(*text);
	g_autofree char *edited = request->whole
	    ? form_add_reply(unsealed.text, earlier ?: "")
	    : g_strdup(*text);
	if (!edit(&unsealed, path, &edited, args, err))
		return false;
	g_autofree char *reply = form_reply(edited);
	g_free(*text);
	*text = request->whole ? form_add_reply(request->text, reply ?: "")
	                       : g_steal_pointer(&edited);
	return *args ||
	    file_deliver(decision->cli->root, folder_path(FOLDER_PENDING), path, *text,
	        strlen(*text), err);
}

static bool
decide_unsigned(const Decision *decision, const Request *request, GError **err)
{
	const Cli *cli = decision->cli;
	g_autofree char *path = request_path(request->id, FOLDER_PENDING);
	if (!file_exists(cli->root, path))
		return fail(
		    err, EX_NOINPUT, "request %s is already decided", request->id);
	g_autofree char *text = decide_read_form(cli->root, path, err);
	g_autoptr(json_t) edited = NULL;
	if (!text || !check_remember(decision, request, err) ||
	    (decision->edit && !edit_form(decision, request, path, &text, &edited, err)))
		return false;

	if (edited) {
		g_autofree char *whole = form_add_reply(text, decision->reply ?: "");
		g_autofree char *reply = form_reply(whole);
		return order(decision, request, edited, reply, err);
	}
	/* The order goes before the move, so that the thread's next call finds the rule.
	 */
	return check_form(decision, request, path, text, err) &&
	    write_reply(decision, path, text, err) &&
	    (!(decision->always || decision->trust) ||
	        order(decision, request, NULL, NULL, err)) &&
	    move(decision, request, path, err);
}

static bool
decide_signed(const Decision *decision, const Request *request, const char *approver,
    const char *signature, GError **err)
{
	int root = decision->cli->root;
	g_autofree char *path = request_path(request->id, FOLDER_PENDING);
	g_autofree char *text = decide_read_form(root, path, NULL);
	if (text &&
	    !(check_form(decision, request, path, text, err) &&
	        write_reply(decision, path, text, err)))
		return false;
	g_autofree char *place = signature_path(request, decision->to, approver);
	return file_deliver(
	    root, folder_path(decision->to), place, signature, strlen(signature), err);
}

static void
print_result(const Decision *decision, const Request *request, size_t votes)
{
	g_autofree char *summary = request_summary(request);
	if (decision->to == FOLDER_REJECTED)
		printf("Rejected %s: %s\n", request->id, summary);
	else if (request->kind == REQUEST_QUESTION)
		printf("Answered %s: %s\n", request->id, summary);
	else if (decision->edit)
		printf("Approved %s as you saved it, if the arguments fit the tool.\n",
		    request->id);
	else if (request->needs > 1)
		printf("Approved %s, %zu of %d: %s\n", request->id, votes, request->needs,
		    summary);
	else
		printf("Approved %s: %s\n", request->id, summary);
	if (decision->signature)
		puts("It counts once the daemon has verified the signature.");
}

static bool
decide(const Decision *decision, const Table *table, const char *typed, GError **err)
{
	const Cli *cli = decision->cli;
	g_autoptr(Request) request = decide_find(cli, table, typed, err);
	if (!request)
		return false;
	if (decision->edit && request->kind != REQUEST_CALL)
		return fail(err, EX_USAGE,
		    "request %s is not a call, and has no arguments", request->id);
	if (decision->answer && request->kind != REQUEST_QUESTION)
		return fail(err, EX_USAGE,
		    "request %s is not a question; approve or reject it, with --reply TEXT",
		    request->id);

	/* A broken config stands only in the way of signatures. */
	bool signs = decision->key || decision->signature;
	g_autoptr(Config) config = config_load(cli->root, signs ? err : NULL);
	if (config && !approvers_check(config, signs ? err : NULL))
		g_clear_pointer(&config, config_free);
	const char *approver = NULL;
	g_autofree char *signature = signs && config
	    ? decide_signature(decision, config, request, &approver, err)
	    : NULL;
	if (signs && !signature)
		return false;

	const char *person = signs ? approvers_person(config, approver) : OWNER;
	g_autoptr(json_t) people = people_for(cli, config, request);
	if (decision->to == FOLDER_APPROVED && !decision->edit &&
	    strings_have(people, person))
		return fail(err, EX_NOPERM,
		    "%s has already approved request %s, which is at %zu of %d", person,
		    request->id, json_array_size(people), request->needs);
	if (signs ? !decide_signed(decision, request, approver, signature, err)
	          : !decide_unsigned(decision, request, err))
		return false;
	print_result(decision, request, json_array_size(people) + 1);
	return true;
}

static bool
is_copy(const Decision *decision, const char *typed)
{
	g_autofree char *path = g_canonicalize_filename(typed, NULL);
	g_autofree char *own =
	    g_build_filename(decision->cli->path, APPROVALS_DIR "/", NULL);
	return decision->key && g_file_test(path, G_FILE_TEST_IS_REGULAR) &&
	    !g_str_has_prefix(path, own);
}

static bool
decide_each(Decision *decision, int count, GError **err)
{
	Cli *cli = decision->cli;
	if (decision->trust && (decision->edit || decision->always))
		return fail(
		    err, EX_USAGE, "--trust goes with no other option but --reply");
	if ((decision->edit || decision->always || decision->trust) + !!decision->key +
	        !!decision->signature >
	    1)
		return fail(err, EX_USAGE,
		    "--key and --signature go with no other option but --reply");
	if (decision->reply && strlen(decision->reply) > REPLY_LIMIT)
		return fail(err, EX_USAGE, "a reply is at most 64 KiB");

	g_autoptr(Table) table = NULL;
	for (int i = 0; i < count; i++) {
		bool copy = is_copy(decision, cli->argv[i]);
		if (!copy && !table &&
		    ((cli->root = layout_open(cli->path, err)) < 0 ||
		        !(table = store_peek(cli->root, err))))
			return false;

		/* A request that cannot be decided does not stop the others. */
		g_autoptr(GError) problem = NULL;
		if (copy ? decide_sign_copy(decision, cli->argv[i], &problem)
		         : decide(decision, table, cli->argv[i], &problem))
			continue;
		report("%s", problem->message);
		cli->status = error_status(problem);
	}
	if (table && !cli->status)
		cli_remind_to_run(cli);
	return true;
}

static bool
approve_or_reject(Cli *cli, Folder to, GError **err)
{
	g_auto(Decision) decision = { .cli = cli, .to = to };
	GOptionEntry options[] = {
		{ "reply", 'm', 0, G_OPTION_ARG_STRING, &decision.reply,
		    "Words for the agent", "TEXT" },
		{ "key", 'k', 0, G_OPTION_ARG_FILENAME, &decision.key,
		    "Sign with this SSH key; ID may be a copy of the request", "FILE" },
		{ "signature", 0, 0, G_OPTION_ARG_FILENAME, &decision.signature,
		    "Hand in another person's signature", "FILE" },
		{ to == FOLDER_APPROVED ? "edit" : NULL, 'e', 0, G_OPTION_ARG_NONE,
		    &decision.edit, "Change the arguments in $EDITOR first", NULL },
		{ "always", 0, 0, G_OPTION_ARG_NONE, &decision.always,
		    "Also commit a rule that allows exactly this call", NULL },
		{ "trust", 0, 0, G_OPTION_ARG_NONE, &decision.trust,
		    "Also let this host or L0 tool see what the agent knows", NULL },
		{ 0 },
	};
	return cli_parse(cli, options, 1, -1, err) &&
	    decide_each(&decision, cli->argc, err);
}

bool
cmd_approve(Cli *cli, GError **err)
{
	return approve_or_reject(cli, FOLDER_APPROVED, err);
}

bool
cmd_reject(Cli *cli, GError **err)
{
	return approve_or_reject(cli, FOLDER_REJECTED, err);
}

bool
cmd_answer(Cli *cli, GError **err)
{
	if (!cli_parse(cli, NULL, 2, -1, err))
		return false;
	g_autofree char *words = g_strjoinv(" ", cli->argv + 1);
	g_auto(Decision) decision = { .cli = cli,
		.to = FOLDER_APPROVED,
		.reply = g_utf8_make_valid(words, -1),
		.answer = true };
	return decide_each(&decision, 1, err);
}
