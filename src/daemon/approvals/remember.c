/*
 * remember.c - commit the owner's answer, so that a question is not asked again.
 *
 * "Always" becomes a rule of the policy, for one call. "Trust" is wider: it adds a host
 * to fetch.allow, or tainted: allow to a tool.
 */
#include "approvals/approvers.h"
#include "base/config_edit.h"
#include "base/front.h"
#include "base/text.h"
#include "daemon/approvals/internal.h"
#include "daemon/outbox/send.h"
#include "daemon/tools/calls.h"
#include "daemon/tools/shell_exec.h"
#include "state/digest_key.h"

static void
commit(Desk *desk, const Request *request, const char *subject, const char *path,
    GBytes *before, GBytes *after)
{
	if (g_bytes_equal(before, after))
		return;
	g_autoptr(json_t) trailers =
	    json_pack("{ss ss}", "Request", request->id, "Tool", request->tool);
	history_write(desk, "policy", path, before, after);
	history_commit(desk, "policy",
	    &(Commit){ .subject = subject, .author = OWNER, .trailers = trailers });
}

/* Whether a call is bound to its thread's folder, so that "no files" is a fact too. */
static bool
binds_folder(Desk *desk, const Request *request)
{
	g_autoptr(Tool) tool =
	    calls_tool(&(Call){ .desk = desk, .tool = (char *)request->tool });
	return tool && (tool->unconfined || shell_is(tool));
}

static json_t *
rule_for(Desk *desk, const Request *request)
{
	const json_t *bound_files = json_object_get(request->bound, "files");
	g_autofree char *args =
	    request->private ? keyed_digest(desk->store, request->args) : NULL;
	g_autofree char *preview =
	    keyed_digest(desk->store, json_object_get(request->bound, "preview"));
	g_autofree char *files =
	    json_object_size(bound_files) || binds_folder(desk, request)
	    ? keyed_digest(desk->store, bound_files)
	    : NULL;
	return json_pack("{ss sO* ss* ss* ss*}", "action", "allow", "exactly",
	    args ? NULL : request->args, "digest", args, "preview", preview, "files",
	    files);
}

static bool
add_rule(Desk *desk, const Request *request, GError **err)
{
	g_autoptr(json_t) rule = rule_for(desk, request);
	g_autoptr(GBytes) before = store_read(desk->store, CONFIG_FILE, MIB, err);
	g_autoptr(GBytes) after =
	    before ? config_edit_add(before, "policy", request->tool, rule, err) : NULL;
	g_autofree char *subject = g_strdup_printf(
	    "Always allow %s as in request %s", request->tool, request->id);
	if (after)
		commit(desk, request, subject, CONFIG_FILE, before, after);
	return after != NULL;
}

/* The edit is made on the text, so that comments stay, and is read back. */
static GBytes *
with_taint_allowed(Desk *desk, const char *name, GBytes *declaration, GError **err)
{
	g_autoptr(GBytes) edited = bytes_take_text(front_with_lines(
	    g_bytes_get_data(declaration, NULL), "tainted", "tainted: allow\n"));
	g_autofree char *text = text_decode_bytes(edited, NULL);
	g_autoptr(Tool) tool = tool_parse(desk->path, name, text, NULL);
	if (tool && tool->allows_taint && tool->risk == RISK_READ)
		return g_steal_pointer(&edited);
	fail(err, EX_CONFIG,
	    "cannot add tainted: allow to " TOOLS_DIR
	    "/%s/tool.md as it is now; add it by hand",
	    name);
	return NULL;
}

static bool
add_trust(Desk *desk, const Request *request, GError **err)
{
	bool is_host = g_str_equal(request->tool, FETCH_TOOL);
	g_autofree char *path = is_host
	    ? g_strdup(CONFIG_FILE)
	    : g_build_filename(TOOLS_DIR, request->tool, "tool.md", NULL);
	g_autoptr(GBytes) before = store_read(desk->store, path, MIB, err);
	if (!before)
		return false;
	g_autoptr(json_t) host = json_string(request->trust);
	g_autoptr(GBytes) after = is_host
	    ? config_edit_add(before, "fetch", "allow", host, err)
	    : with_taint_allowed(desk, request->tool, before, err);
	g_autofree char *subject =
	    g_strdup_printf("Trust %s as in request %s", request->trust, request->id);
	if (after)
		commit(desk, request, subject, path, before, after);
	return after != NULL;
}

static bool
remember(Desk *desk, const Request *request, Remember how, GError **err)
{
	if (!request_can_remember(request, how, err))
		return false;
	return how == REMEMBER_TRUST ? add_trust(desk, request, err)
	                             : add_rule(desk, request, err);
}

void
remember_or_tell(Desk *desk, const Request *request, Remember how)
{
	g_autoptr(GError) err = NULL;
	if (!remember(desk, request, how, &err))
		messages_notice(desk, NULL, NULL, "%s will be asked about again: %s",
		    request->tool, err->message);
}

char *
requests_remember(Desk *desk, const char *id, Remember how, const char *approver,
    const char *via, const char *reply, GError **err)
{
	g_autoptr(Request) request = request_load(desk->table, id);
	if (approver && g_strcmp0(approvers_person(desk->config, approver), OWNER) != 0) {
		fail(err, EX_NOPERM, "only the owner changes the policy");
		return NULL;
	}
	bool open =
	    request && request->stage == STAGE_OPEN && desk_now(desk) < request->expires;
	if (open && !remember(desk, request, how, err))
		return NULL;
	return requests_decide(desk, id, true, approver, via, reply, err);
}
