#include "approvals/request.h"

#include <string.h>

#include "base/error.h"
#include "base/id.h"
#include "base/text.h"

#define MAX_SUMMARY 200

Waiter
waiter_from_json(const json_t *json)
{
	return (Waiter){
		.thread = field_str(json, "thread"),
		.request = field_str(json, "request"),
		.call = field_str(json, "call"),
		.key = field_str(json, "key"),
		.debt = debt_from_json(json),
		.folder = field_str(json, "folder"),
		.tainted = field_bool(json, "tainted"),
		.private = field_bool(json, "private"),
		.personal = field_bool(json, "personal"),
		.settings = thread_settings_from_json(json_object_get(json, "settings")),
	};
}

json_t *
waiter_to_json(const Waiter *w)
{
	return debt_add_to_json(
	    json_pack("{ss ss* ss* ss ss* sb sb sb so*}", "thread", w->thread, "request",
	        w->request, "call", w->call, "key", w->key, "folder", w->folder,
	        "tainted", w->tainted, "private", w->private, "personal", w->personal,
	        "settings", thread_settings_to_json(&w->settings)),
	    w->debt);
}

Vote
vote_from_json(const json_t *json)
{
	return (Vote){
		.against = field_bool(json, "against"),
		.pushed = field_bool(json, "pushed"),
		.approver = field_str(json, "approver"),
		.name = field_str(json, "name"),
		.via = field_str(json, "via"),
		.reply = field_str(json, "reply"),
		.proof = json_object_get(json, "proof"),
		.person = field_str(json, "person"),
		.at = field_int(json, "at"),
	};
}

json_t *
vote_to_json(const Vote *v)
{
	return json_pack("{ss* ss* ss* ss so* sb so* ss* sO*}", "person", v->person,
	    "approver", v->approver, "name", v->name, "via", v->via, "at",
	    v->at ? json_integer(v->at) : NULL, "against", v->against, "pushed",
	    v->pushed ? json_true() : NULL, "reply", v->reply, "proof", v->proof);
}

Waiter
request_waiter(const Request *request, size_t index)
{
	return waiter_from_json(json_array_get(request->waiters, index));
}

Vote
request_vote(const Request *request, size_t index)
{
	return vote_from_json(json_array_get(request->votes, index));
}

char *
request_key(const char *id)
{
	return id_key("request/", id);
}

Request *
request_load(const Table *table, const char *id)
{
	g_autofree char *key = request_key(id);
	json_t *row = table_get(table, key);
	if (!row)
		return NULL;
	Request request = {
		.id = field_str(row, "id"),
		.nonce = field_str(row, "nonce"),
		.kind = (RequestKind)field_int(row, "kind"),
		.stage = (Stage)field_int(row, "stage"),
		.thread = field_str(row, "thread"),
		.tool = field_str(row, "tool"),
		.why = field_str(row, "why"),
		.reason = field_str(row, "reason"),
		.risk = field_str(row, "risk"),
		.needs = (int)field_int(row, "needs"),
		.tainted = field_bool(row, "tainted"),
		.private = field_bool(row, "private"),
		.args = json_object_get(row, "args"),
		.bound = json_object_get(row, "bound"),
		.change = field_str(row, "change"),
		.texts = json_object_get(row, "texts"),
		.edited = field_bool(row, "edited"),
		.exclusive = field_bool(row, "exclusive"),
		.created = field_int(row, "created"),
		.reminds = field_int(row, "reminds"),
		.expires = field_int(row, "expires"),
		.text = field_str(row, "text"),
		.waiters = json_object_get(row, "waiters"),
		.votes = json_object_get(row, "votes"),
		.edit = json_object_get(row, "edit"),
		.runner = json_object_get(row, "runner"),
		.whole = field_str(row, "whole"),
		.offers_always = field_bool(row, "offers_always"),
		.row = row,
	};
	g_strlcpy(request.trust, field_str(row, "trust") ?: "", sizeof request.trust);
	return g_memdup2(&request, sizeof request);
}

void
request_free(Request *request)
{
	json_decref(request->row);
	g_free(request);
}

static json_t *
to_json(const Request *r)
{
	json_t *json = json_pack("{ss ss si si ss* ss ss* ss* ss* si sb sb sO* sO* ss* sb"
	                         " sI sI sI ss sO sO sO* sO* sb}",
	    "id", r->id, "nonce", r->nonce, "kind", r->kind, "stage", r->stage, "thread",
	    r->thread, "tool", r->tool, "why", r->why, "reason", r->reason, "risk",
	    r->risk, "needs", r->needs, "tainted", r->tainted, "private", r->private,
	    "args", r->args, "bound", r->bound, "change", r->change, "edited", r->edited,
	    "created", (json_int_t)r->created, "reminds", (json_int_t)r->reminds,
	    "expires", (json_int_t)r->expires, "text", r->text, "waiters", r->waiters,
	    "votes", r->votes, "edit", r->edit, "runner", r->runner, "exclusive",
	    r->exclusive);
	field_set_str(json, "whole", r->whole);
	if (json_object_size(r->texts))
		json_object_set(json, "texts", r->texts);
	field_set_flag(json, "offers_always", r->offers_always);
	field_set_str(json, "trust", *r->trust ? r->trust : NULL);
	return json;
}

char *
request_like_key(const Request *request)
{
	g_autoptr(json_t) identity =
	    json_pack("[is i s? O? O?]", request->kind, request->tool, request->needs,
	        request->kind == REQUEST_QUESTION ? request->why : NULL, request->args,
	        request->bound);
	if (request->private)
		json_array_append_new(identity, json_true());
	if (request->exclusive)
		json_array_append_new(identity, json_string(request->thread));
	g_autoptr(GString) text = g_string_new(NULL);
	json_append_with(text, identity, JSON_COMPACT | JSON_SORT_KEYS);
	g_autofree char *digest = text_digest(text->str, text->len);
	return g_strconcat("request-like/", digest, NULL);
}

char *
request_thread_prefix(const char *thread)
{
	return id_subkey("request-of/", thread, "");
}

/* Takes key. */
static void
add_row(json_t *rows, char *key, json_t *value)
{
	json_object_set_new(rows, key, value);
	g_free(key);
}

static char *
timed_key(const char *index, Time time, const char *id)
{
	return g_strdup_printf("%s/%019" G_GINT64_FORMAT "/%s", index, time, id);
}

json_t *
request_rows(const Request *request)
{
	const char *id = request->id;
	json_t *rows = json_object();
	add_row(rows, request_key(id), to_json(request));

	bool open = request->stage == STAGE_OPEN;
	Time due = open && request->reminds ? request->reminds : request->expires;
	if (request->stage != STAGE_STARTED)
		add_row(rows, timed_key("request-due", due, id), json_string(id));
	if (open) {
		add_row(rows, request_like_key(request), json_string(id));
		add_row(rows, timed_key("request-open", request->created, id),
		    json_integer(request->expires));
	} else {
		add_row(rows, timed_key("request-work", request->created, id),
		    json_string(id));
	}

	for (size_t i = 0; i < json_array_size(request->waiters); i++) {
		Waiter waiter = request_waiter(request, i);
		g_autofree char *prefix = request_thread_prefix(waiter.thread);
		add_row(rows, g_strconcat(prefix, waiter.request, NULL), json_string(id));
	}
	return rows;
}

static int
find(const json_t *array, const char *key, const char *text)
{
	for (size_t i = 0; i < json_array_size(array); i++)
		if (field_is(json_array_get(array, i), key, text))
			return (int)i;
	return -1;
}

int
request_find_waiter(const Request *request, const char *thread)
{
	return find(request->waiters, "thread", thread);
}

bool
request_can_remember(const Request *request, Remember how, GError **err)
{
	if (request->kind != REQUEST_CALL)
		return fail(err, EX_USAGE,
		    "request %s is not a call, and has no arguments", request->id);
	if (request->needs > 1)
		return fail(err, EX_NOPERM,
		    "request %s needs two people, so one cannot allow it for good; edit the policy",
		    request->id);
	if (how == REMEMBER_TRUST && !*request->trust)
		return fail(err, EX_USAGE,
		    "--trust would not settle request %s: it is for a host or an L0 tool that only outside content holds back; see --always",
		    request->id);
	return true;
}

bool
request_has_vote(const Request *request, const char *person)
{
	return find(request->votes, "person", person) >= 0;
}

json_t *
request_voters(const Request *request)
{
	json_t *names = json_array();
	for (size_t i = 0; i < json_array_size(request->votes); i++)
		json_array_append_new(names, json_string(request_vote(request, i).name));
	return names;
}

char *
request_summary(const Request *request)
{
	if (request->kind != REQUEST_CALL)
		return text_line(request->why, MAX_SUMMARY);
	g_autofree char *args = json_to_text(request->args);
	g_autofree char *call = g_strconcat(request->tool, " ", args, NULL);
	return text_line(call, MAX_SUMMARY);
}

const char *
folder_path(Folder folder)
{
	static const char *const paths[] = { APPROVALS_DIR "/pending",
		APPROVALS_DIR "/approved", APPROVALS_DIR "/rejected",
		APPROVALS_DIR "/closed" };
	return paths[folder];
}

char *
request_path(const char *id, Folder folder)
{
	return g_strconcat(folder_path(folder), "/", id, ".md", NULL);
}

char *
request_id_from(const char *typed)
{
	const char *slash = strrchr(typed, '/');
	const char *name = slash ? slash + 1 : typed;
	return g_strstrip(g_ascii_strdown(name, (gssize)strcspn(name, ".")));
}
