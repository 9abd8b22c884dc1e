/*
 * propose_tool.c - the tool by which the agent asks for a tool of its own making.
 *
 * The request's preview is the whole tool, so an approval is bound to every byte. No
 * rule of the policy stands in for that approval.
 */
#include "approvals/request.h"
#include "base/config_edit.h"
#include "base/file.h"
#include "base/keys.h"
#include "base/text.h"
#include "daemon/approvals/requests.h"
#include "daemon/history/history.h"
#include "daemon/tools/folders.h"
#include "gate/policy.h"
#include "tools/proposal.h"

#define CONCERN "only a person installs a tool"

static const char guide[] =
    "In your folder, make a folder NAME with two files, and give that as `folder`.\n"
    "NAME/run is a script with a #! line. It gets the arguments as JSON on stdin, and prints the result.\n"
    "NAME/tool.md is like this; every key is optional:\n"
    "---\n"
    "parameters: {type: object, properties: {city: {type: string}}}\n"
    "hosts: {api.example.com: {header: \"Authorization: Bearer {SECRET_NAME}\"}}\n"
    "read: [~/data]\n"
    "write: []\n"
    "timeout: 60s\n"
    "---\n"
    "What it does.\n"
    "It is sandboxed, and reaches only its hosts. For a header to be added, it asks for http://HOST/, and the proxy speaks HTTPS. The owner sets the secrets, and is asked before each call.";

/* The policy ignores letter case, so names that differ only by it would share a rule. */
static bool
check_name(Desk *desk, const char *name, GError **err)
{
	g_autofree char *folded = g_ascii_strdown(name, -1);
	g_autoptr(GPtrArray) names = tool_names(desk->root);
	bool taken = builtin_find(desk->builtins, folded) != NULL;
	for (guint i = 0; i < names->len; i++)
		taken |= g_ascii_strcasecmp(names->pdata[i], name) == 0;
	if (taken)
		return fail(err, EX_DATAERR,
		    "there is a tool named %s; only the owner changes or removes one",
		    name);

	g_autoptr(Policy) policy = policy_read(desk->config, NULL);
	const GPtrArray *rules = policy_rules(policy, name);
	for (guint i = 0; rules && i < rules->len; i++)
		if (((const PolicyRule *)rules->pdata[i])->action > ACTION_ASK)
			return fail(err, EX_NOPERM,
			    "the owner's policy has a stricter rule for %s", name);
	return true;
}

static bool
check_no_secret(const Desk *desk, const Proposal *proposal, GError **err)
{
	g_autofree char *text = proposal_describe(proposal);
	return !(secrets_find(desk->secrets, text) || keys_find(text)) ||
	    fail(err, EX_NOPERM,
	        "it holds a secret; write {NAME} in tool.md in its place");
}

static Proposal *
read_proposal(const Call *call, GError **err)
{
	g_autoptr(WorkFile) folder =
	    folders_locate(call, field_str(call->args, "folder"), err);
	if (!folder)
		return NULL;
	if (!folder->own || folder->private || call->private) {
		fail(err, EX_NOPERM, "Not proposed: %s.",
		    folder->own
		        ? "a tool goes into git, and this thread or its folder is private"
		        : "it must be in your own folder");
		return NULL;
	}
	g_autoptr(GError) fault = NULL;
	g_autoptr(Proposal) proposal =
	    proposal_read(call->desk->path, folder->real, &fault);
	if (proposal && check_name(call->desk, proposal->tool->name, &fault) &&
	    check_no_secret(call->desk, proposal, &fault))
		return g_steal_pointer(&proposal);
	/* A fault may quote the files, and this result does not taint. */
	fail(err, EX_DATAERR, "Not proposed: %s.",
	    folder->tainted && !call->tainted
	        ? "it has a fault; view its files, and try again to hear which"
	        : fault->message);
	return NULL;
}

static bool
check(const Call *call, GError **err)
{
	if (text_is_blank(field_str(call->args, "folder")))
		return fail(err, EX_USAGE, "%s", guide);
	g_autoptr(Proposal) proposal = read_proposal(call, err);
	return proposal != NULL;
}

static void
assess(G_GNUC_UNUSED const Call *call, Assessment *assessment)
{
	assessment->concern = CONCERN;
}

static char *
preview(const Call *call, GError **err)
{
	g_autoptr(Proposal) proposal = read_proposal(call, err);
	return proposal ? proposal_describe(proposal) : NULL;
}

/* A config with a fault would not be loaded, and the new rule with it. */
static bool
add_rule(const Call *call, const char *name, GError **err)
{
	Desk *desk = call->desk;
	g_autoptr(GBytes) before = store_read(desk->store, CONFIG_FILE, MIB, err);
	if (!before)
		return false;
	g_autofree char *text = text_decode_bytes(before, NULL);
	if (!g_str_equal(text, desk->config->text))
		return fail(
		    err, EX_CONFIG, CONFIG_FILE " has a change that is not in force");
	g_autoptr(json_t) rule = json_pack("{ss}", "action", "ask");
	g_autoptr(GBytes) after = config_edit_add(before, "policy", name, rule, err);
	if (after && !g_bytes_equal(before, after))
		history_write(desk, call->owner, CONFIG_FILE, before, after);
	return after != NULL;
}

/* The rule is written first and tool.md last, so the tool is never on without the rest.
 */
static bool
install(const Call *call, const Proposal *proposal, GError **err)
{
	const char *name = proposal->tool->name, *file;
	if (!add_rule(call, name, err))
		return false;
	g_autoptr(json_t) files = json_copy(proposal->files);
	json_object_del(files, "tool.md");
	field_set_str(files, "tool.md", proposal->tool->text);
	json_t *text;
	json_object_foreach(files, file, text) {
		g_autofree char *path = g_build_filename(TOOLS_DIR, name, file, NULL);
		g_autoptr(GBytes) bytes =
		    bytes_take_text(g_strdup(json_string_value(text)));
		history_write(call->desk, call->owner, path, NULL, bytes);
	}
	g_autofree char *subject = g_strconcat("Install the tool ", name, NULL);
	g_autoptr(json_t) trailers = json_pack("{ss ss ss}", "Request", call->approval,
	    "Thread", call->thread, "Tool", call->tool);
	history_commit(call->desk, call->owner,
	    &(Commit){ .subject = subject, .trailers = trailers });
	return true;
}

static void
run(Call *call)
{
	g_autoptr(Request) request =
	    call->approval ? request_load(call->desk->table, call->approval) : NULL;
	if (!request) {
		requests_submit(call, CONCERN);
		return;
	}
	g_autoptr(GError) err = NULL;
	g_autoptr(Proposal) proposal = read_proposal(call, &err);
	g_autofree char *shown = proposal ? proposal_describe(proposal) : NULL;
	if (shown && !field_is(request->bound, "preview", shown))
		fail(&err, EX_DATAERR, "its files changed after the approval");
	if (!proposal || err || !install(call, proposal, &err)) {
		call_fail(call, "Not installed: %s", err->message);
		return;
	}
	g_autofree char *text = g_strdup_printf(
	    "Installed %s. The owner is asked before each call.", proposal->tool->name);
	call_finish(call, &(Outcome){ .text = text });
}

/* clang-format off */
const Builtin propose_tool_builtin = {
	.name = "propose_tool",
	.description = "Ask the owner to install a tool that you wrote. {} explains how.",
	.parameters = JSON_TEXT({"type": "object", "properties": {"folder": {"type": "string"}}}),
	.risk = RISK_OUTWARD,
	.check = check,
	.assess = assess,
	.preview = preview,
	.run = run,
};
/* clang-format on */
