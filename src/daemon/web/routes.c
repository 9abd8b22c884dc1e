#include "daemon/web/routes.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "approvals/approvers.h"
#include "base/file.h"
#include "base/id.h"
#include "base/layout.h"
#include "base/text.h"
#include "daemon/approvals/requests.h"
#include "daemon/run/live.h"
#include "daemon/sources/intake.h"
#include "daemon/sources/verbs.h"
#include "daemon/web/page_data.h"
#include "daemon/web/page_files.h"
#include "outbox/channel.h"
#include "web/access.h"
#include "web/page.h"

#define POLICY                                                                           \
	"default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; "      \
	"connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
#define COOKIE_SECONDS (365 * 24 * 60 * 60)

typedef struct {
	Desk *desk;
	const Incoming *incoming;
	const char *approver; /* NULL for the owner's own token */
	json_t *form;
	json_t *view; /* empty until we know who it is */
	json_t *verb; /* {id, answer} */
} PageRequest;

static Answer
show(const PageRequest *request, unsigned status, PagePart *part)
{
	const Desk *desk = request->desk;
	const char *verb = field_str(request->incoming->query, "verb");
	if (verb && field_bool(request->view, "owner") &&
	    field_is(request->verb, "id", verb))
		field_set_str(
		    request->view, "answer", field_str(request->verb, "answer"));
	return answer_new(status, "text/html; charset=utf-8",
	    page_render(part, request->view, desk->config->zone, desk_now(desk)));
}

static Answer
refuse(const PageRequest *request, unsigned status, const char *why)
{
	field_set_str(request->view, "said", why);
	return show(request, status, page_notice);
}

static Answer
redirect(const char *place)
{
	return answer_with(answer_text(303, "see %s", place), "Location", place);
}

/* Cookies know no ports, so two desks on one host need two names. */
static char *
cookie_name(const Desk *desk)
{
	g_autofree char *digest = text_digest(desk->path, strlen(desk->path));
	return g_strdup_printf("nightdesk-%.8s", digest);
}

static Answer
go_home_with_cookie(const Desk *desk, const char *token)
{
	g_autofree char *name = cookie_name(desk), *url = access_url(desk->config);
	g_autofree char *cookie =
	    g_strdup_printf("%s=%s; Max-Age=%d; HttpOnly; SameSite=Lax%s", name, token,
	        *token ? COOKIE_SECONDS : 0,
	        g_str_has_prefix(url, "https:") ? "; Secure" : "");
	return answer_with(redirect("./"), "Set-Cookie", cookie);
}

static Answer
home(const PageRequest *request)
{
	/*
	 * The query picks one of these fixed texts, so a link cannot put words on the
	 * page.
	 */
	static const char *const outcomes[][2] = {
		{ "approved", "Approved." },
		{ "rejected", "Rejected." },
		{ "answered", "Answered." },
		{ "counted",
		    "Your approval is counted. It needs one from another person too." },
	};
	const json_t *query = request->incoming->query;
	for (size_t i = 0; i < G_N_ELEMENTS(outcomes); i++)
		if (field_is(query, "done", outcomes[i][0]))
			field_set_str(request->view, "said", outcomes[i][1]);
	page_data_requests(request->desk, request->view,
	    g_ascii_strtoull(field_str(query, "from") ?: "", NULL, 10));
	if (field_bool(request->view, "owner"))
		page_data_desk(request->desk, request->view);
	return show(request, 200, page_home);
}

static const char *
thread_named(const PageRequest *request)
{
	const char *name = field_str(request->incoming->query, "name");
	return text_is_blank(name) ? "main" : name;
}

static Answer
conversation(const PageRequest *request)
{
	return page_data_thread(request->desk, request->view, thread_named(request))
	    ? show(request, 200, page_thread)
	    : refuse(
	          request, 404, "there is no such thread; it may be past its retention");
}

static Answer
timers(const PageRequest *request)
{
	page_data_timers(request->desk, request->view);
	return show(request, 200, page_timers);
}

static Answer
memory(const PageRequest *request)
{
	const json_t *query = request->incoming->query;
	return page_data_memory(request->desk, request->view,
	           field_str(query, "path") ?: MEMORY_DIR, field_str(query, "from"))
	    ? show(request, 200, page_memory)
	    : refuse(request, 404, "there is no such file in memory");
}

static Answer
download(const PageRequest *request)
{
	return page_files_download(
	    request->desk, field_str(request->incoming->query, "path") ?: "");
}

/* verb is the id of an answer to show there, or NULL. */
static Answer
redirect_to_talk(const PageRequest *request, const char *thread, const char *verb)
{
	g_autofree char *name = g_uri_escape_string(thread, NULL, FALSE);
	bool home = field_str(request->incoming->query, "home");
	g_autofree char *place = g_strconcat(home ? "./?name=" : "thread?name=", name,
	    verb ? "&verb=" : "", verb ?: "", home ? "#compose" : "#end", NULL);
	return redirect(place);
}

/* For live.js. The transcript's size tells it when the conversation has more to show. */
static Answer
live(const PageRequest *request)
{
	g_autoptr(json_t) snapshot = live_snapshot(request->desk, thread_named(request));
	g_autofree char *path = layout_transcript(thread_named(request));
	struct stat status = { 0 };
	fstatat(request->desk->root, path, &status, 0);
	json_object_set_new(snapshot, "size", json_integer(status.st_size));
	return answer_new(200, "application/json", json_to_text(snapshot));
}

static Answer
decide(const PageRequest *request)
{
	const char *id = field_str(request->form, "id");
	bool trust = field_is(request->form, "decision", "trust");
	bool lasting = trust || field_is(request->form, "decision", "always");
	bool approve = lasting || field_is(request->form, "decision", "approve");
	if (!id || !(approve || field_is(request->form, "decision", "reject")))
		return refuse(
		    request, 400, "a decision needs an id, and approve or reject");
	g_autoptr(GError) err = NULL;
	g_autofree char *words = lasting
	    ? requests_remember(request->desk, id,
	          trust ? REMEMBER_TRUST : REMEMBER_ALWAYS, request->approver, "the page",
	          field_str(request->form, "reply"), &err)
	    : requests_decide(request->desk, id, approve, request->approver, "the page",
	          field_str(request->form, "reply"), &err);
	if (!words)
		return refuse(request, 409, err->message);
	if (field_str(request->form, "thread") && !g_ascii_isdigit(*words))
		return redirect_to_talk(
		    request, field_str(request->form, "thread"), NULL);
	g_autofree char *place =
	    g_strconcat("./?done=", g_ascii_isdigit(*words) ? "counted" : words, NULL);
	return redirect(place);
}

/* A form that is sent twice is one message. */
static char *
id_of_form(const PageRequest *request)
{
	if (!field_str(request->form, "nonce"))
		return NULL;
	g_autoptr(GString) form = g_string_new(thread_named(request));
	g_string_append_printf(form, " %s %s", field_str(request->form, "text") ?: "",
	    field_str(request->form, "nonce"));
	const GPtrArray *parts = request->incoming->parts;
	for (guint i = 0; parts && i < parts->len; i++) {
		const FormPart *part = parts->pdata[i];
		g_string_append_printf(
		    form, " %s %zu", part->filename ?: "", part->bytes->len);
	}
	g_autofree char *digest = text_digest(form->str, form->len);
	return g_strconcat("page:", digest, NULL);
}

static Answer
write_to_thread(const PageRequest *request)
{
	const char *thread = thread_named(request),
	           *text = field_str(request->form, "text"), *rest = NULL;
	g_autoptr(json_t) files = page_files_store(request->desk, request->incoming);
	if (text_is_blank(text) && !json_array_size(files))
		return refuse(request, 400, "the message is empty");

	Verb verb = verb_parse(text, &rest);
	g_autofree char *shown = verb ? markup_nonce() : NULL;
	if (verb) {
		g_autofree char *answer = verbs_run(request->desk, verb, thread);
		json_object_update_new(
		    request->verb, json_pack("{ss ss}", "id", shown, "answer", answer));
		text = rest;
	}
	g_autofree char *id = id_of_form(request);
	if (!text_is_blank(text) || json_array_size(files))
		intake_submit(request->desk,
		    &(IntakeMessage){ .thread = thread,
		        .source = "page",
		        .sender = FILE_CHANNEL,
		        .id = id,
		        .replies_to = field_str(request->form, "replies_to"),
		        .text = text_is_blank(text) ? NULL : text,
		        .files = files });
	return redirect_to_talk(request, thread, shown);
}

static Answer
mark_read(const PageRequest *request)
{
	g_auto(GStrv) ids = g_strsplit(field_str(request->form, "ids") ?: "", " ", 100);
	for (char **id = ids; *id; id++) {
		g_autofree char *name = id_escape(*id);
		g_autofree char *from =
		    g_strconcat(OUTBOX_DIR "/new/", name, ".md", NULL);
		g_autofree char *to = g_strconcat(OUTBOX_DIR "/cur/", name, ".md", NULL);
		if (file_exists(request->desk->root, from))
			store_move(request->desk->store, from, to);
	}
	return redirect("./#messages");
}

static Answer
leave(const PageRequest *request)
{
	return go_home_with_cookie(request->desk, "");
}

typedef struct {
	const char *path;
	const char *method;
	bool owners; /* approvers see requests, and nothing else of the desk */
	Answer (*answer)(const PageRequest *request);
} PageRoute;

static const PageRoute routes[] = {
	{ "/", "GET", false, home },
	{ "/thread", "GET", true, conversation },
	{ "/live", "GET", true, live },
	{ "/timers", "GET", true, timers },
	{ "/memory", "GET", true, memory },
	{ "/file", "GET", true, download },
	{ "/decide", "POST", false, decide },
	{ "/send", "POST", true, write_to_thread },
	{ "/read", "POST", true, mark_read },
	{ "/leave", "POST", false, leave },
};

static Answer
call_route(const PageRequest *request, const PageRoute *route)
{
	const Incoming *incoming = request->incoming;
	if (!g_str_equal(incoming->method, route->method))
		return answer_with(
		    refuse(request, 405, "nothing was done"), "Allow", route->method);
	if (route->owners && !field_bool(request->view, "owner"))
		return refuse(request, 403, "only the owner may do that");
	return route->answer(request);
}

static bool
is_token_of(Desk *desk, const char *token, const char *approver)
{
	g_autofree char *name = access_secret(approver);
	const char *secret = secrets_get(desk->secrets, name, NULL);
	return secret && strlen(secret) >= SHORTEST_TOKEN &&
	    matches_secret(token, secret);
}

/* The token of someone who is no longer under approvers: is nobody's. */
static bool
identify(PageRequest *request, const char *token)
{
	Desk *desk = request->desk;
	g_autofree const char **names = json_keys(config_get(desk->config, "approvers"));
	const char **name = names;
	while (*name && !is_token_of(desk, token, *name))
		name++;
	if (!*name && !is_token_of(desk, token, NULL))
		return false;

	request->approver = *name;
	bool owner = !*name || g_str_equal(approvers_person(desk->config, *name), OWNER);
	g_autofree char *folder = g_filename_display_basename(desk->path);
	json_object_update_new(request->view,
	    json_pack("{ss ss sb}", "desk", folder, "person", *name ?: "the owner",
	        "owner", owner));
	return true;
}

/* A browser adds its cookie to anyone's form, but never a bearer token. */
static bool
is_forged(const PageRequest *request)
{
	const Incoming *incoming = request->incoming;
	bool needs_origin =
	    g_str_equal(incoming->method, "POST") && !incoming_bearer(incoming);
	return (needs_origin || incoming_header(incoming, "Origin")) &&
	    !access_is_own_origin(request->desk->config, incoming);
}

static const char *
sent_token(const PageRequest *request)
{
	g_autofree char *cookie = cookie_name(request->desk);
	return incoming_bearer(request->incoming)
	    ?: field_str(request->incoming->cookies, cookie);
}

size_t
routes_upload_limit(const Incoming *head, void *desk)
{
	g_autoptr(json_t) view = json_object();
	PageRequest request = { .desk = desk, .incoming = head, .view = view };
	return g_str_equal(head->path, "/send") &&
	        identify(&request, sent_token(&request)) && field_bool(view, "owner")
	    ? LARGEST_UPLOAD
	    : 0;
}

static Answer
authorize_and_route(PageRequest *request)
{
	const Incoming *incoming = request->incoming;
	if (is_forged(request))
		return refuse(request, 403,
		    "that did not come from this page; behind a proxy, set page.url");

	const char *linked = field_str(incoming->query, "token");
	if (!identify(request, linked ?: sent_token(request)))
		return answer_with(
		    refuse(request, 401, "open the link that 'nightdesk page' prints"),
		    "WWW-Authenticate", "Bearer");
	if (linked)
		return go_home_with_cookie(request->desk, linked);

	for (size_t i = 0; i < G_N_ELEMENTS(routes); i++)
		if (g_str_equal(incoming->path, routes[i].path))
			return call_route(request, &routes[i]);
	return refuse(request, 404, "there is no such page");
}

static Answer
serve_file(const char *path, const char *type)
{
	g_autofree char *name = g_strconcat("share/skel/page", path, NULL);
	g_autofree char *file = file_beside_program(name);
	char *text = file_read_text(AT_FDCWD, file, MIB, NULL);
	return text ? answer_new(200, type, text)
	            : answer_text(500, "%s is not installed", name);
}

Answer
routes_answer(Desk *desk, const Incoming *incoming, json_t *verb)
{
	static const char *const files[][2] = {
		{ "/page.css", "text/css; charset=utf-8" },
		{ "/page.js", "text/javascript" },
		{ "/live.js", "text/javascript" },
		{ "/icon.svg", "image/svg+xml" },
	};
	if (!access_knows_host(desk->config, incoming))
		return answer_text(
		    403, "this is not the page's host; to use this name, set page.url");
	for (size_t i = 0; i < G_N_ELEMENTS(files); i++)
		if (g_str_equal(incoming->path, files[i][0]))
			return serve_file(files[i][0], files[i][1]);

	g_autoptr(json_t) form = incoming_form(incoming), view = json_object();
	Answer answer =
	    authorize_and_route(&(PageRequest){ desk, incoming, NULL, form, view, verb });
	/* A download has a stricter policy of its own. */
	if (!field_str(answer.headers, "Content-Security-Policy"))
		answer_with(answer, "Content-Security-Policy", POLICY);
	return answer_with(answer, "Referrer-Policy", "same-origin");
}
