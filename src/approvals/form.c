#include "approvals/form.h"

#include <string.h>

#include "approvals/arguments.h"
#include "base/embeds.h"
#include "base/error.h"
#include "base/note.h"
#include "base/text.h"

#define FENCE "---\n"
#define INDENT "    "
#define ARGUMENTS "## Arguments"
#define DECIDING "## Deciding"
#define REPLY "## Reply"
#define VOTES "approvals: "

#define MAX_WHY (4 * KIB)
#define MAX_PREVIEW (64 * KIB)
#define MAX_LINE 600

/* The start of the line that is this heading, or the end of text. */
static const char *
find_heading(const char *text, const char *heading)
{
	size_t length = strlen(heading);
	for (const char *line = text; (line = strchr(line, '\n')) && *++line;)
		if (g_ascii_strncasecmp(line, heading, length) == 0 &&
		    !g_ascii_isalnum(line[length]))
			return line;
	return text + strlen(text);
}

static void
append_quoted(GString *out, const char *text, size_t limit)
{
	g_autofree char *clipped = text_clip(text + strspn(text, "\n"), limit, NULL);
	g_autofree char *plain = g_strchomp(text_plain(clipped));
	append_prefixed(g_string_append_c(out, '\n'), INDENT, plain);
}

static void
append_section(GString *out, const char *heading, const char *text, size_t limit)
{
	if (!text || text_is_blank(text))
		return;
	g_string_append_printf(out, "\n%s\n", heading);
	append_quoted(out, text, limit);
}

/* The file is opened in viewers, which must load nothing that a stranger chose. */
static char *
agents_words(const Request *request)
{
	return request->why && request->tainted ? embeds_disarm(request->why)
	                                        : g_strdup(request->why);
}

static void
append_call(GString *out, const Request *request)
{
	static const char *const risk_meanings[] = { "it only reads", "it can be undone",
		"it reaches others", "it is dangerous" };
	g_string_append_printf(out, "# Allow %s?\n\nRisk %s: %s.%s\n", request->tool,
	    request->risk, risk_meanings[request->risk[1] - '0'],
	    request->needs > 1 ? " It needs two people." : "");
	if (request->tainted)
		g_string_append(out,
		    "The agent has read outside content, which may have steered it.\n");
	append_section(out, "## Changed", request->change, FORM_LIMIT);
	append_section(out, "## Held because", request->reason, MAX_LINE);
	g_autofree char *why = agents_words(request);
	append_section(out, "## Why, in the agent's words", why, MAX_WHY);

	g_autofree char *args = arguments_format(request->args);
	append_prefixed(g_string_append(out, "\n" ARGUMENTS "\n\n"), INDENT, args);
	append_section(
	    out, "## Preview", field_str(request->bound, "preview"), MAX_PREVIEW);

	g_autofree char *list =
	    json_join_keys(json_object_get(request->bound, "files"), "\n");
	append_section(out, "## Files, which must stay as they are", list, MAX_WHY);

	const char *path;
	json_t *text;
	json_object_foreach(request->texts, path, text) {
		g_autofree char *name = text_line(path, MAX_LINE);
		g_autofree char *titled =
		    g_strdup_printf("%s:\n\n%s", name, json_string_value(text));
		append_section(out, "## The text of a file", titled, MAX_PREVIEW);
	}
}

/* The model chose the host, so a stub does not name it. */
static void
append_offers(GString *out, const Request *request, bool stub)
{
	if (request->offers_always)
		g_string_append_printf(out,
		    "\nTo allow exactly this call from now on, without being asked:\n\n" INDENT
		    "nightdesk approve --always %s\n",
		    request->id);
	if (*request->trust)
		g_string_append_printf(out,
		    "\nTo let %s see whatever the agent knows from now on, without being asked:\n\n" INDENT
		    "nightdesk approve --trust %s\n",
		    stub ? "this host or tool" : request->trust, request->id);
}

char *
form_expiry(const Request *request, GTimeZone *zone)
{
	g_autofree char *time = time_format_as(request->expires, zone, "%a %F %R %Z");
	return g_strdup_printf("It expires on %s.", time);
}

static void
append_deciding(GString *out, const Request *request, bool stub, GTimeZone *zone)
{
	const char *id = request->id;
	g_autofree char *expiry = form_expiry(request, zone);
	g_string_append_printf(out, "\n" DECIDING "\n\n%s\n\n", expiry);
	if (request->kind == REQUEST_QUESTION)
		g_string_append_printf(out, INDENT "nightdesk answer %s TEXT\n", id);
	else
		g_string_append_printf(out, INDENT "nightdesk approve %s\n", id);
	g_string_append_printf(out,
	    INDENT
	    "nightdesk reject %s\n\n"
	    "Or move approvals/pending/%s.md to approved/ or rejected/.\n"
	    "To add words for the agent, write them at its end before you move it.\n",
	    id, id);
	append_offers(out, request, stub);
	g_string_append(out, "\n" REPLY "\n");
}

static json_t *
front_matter(const Request *request, GTimeZone *zone)
{
	g_autofree char *created = time_format(request->created, zone);
	g_autofree char *expires = time_format(request->expires, zone);
	return json_pack("{ss ss* ss ss* ss ss ss* so*}", "id", request->id, "thread",
	    request->thread, request->kind == REQUEST_LIMIT ? "limit" : "tool",
	    request->tool, "risk", request->risk, "created", created, "expires", expires,
	    "trust", request->tainted ? "external" : NULL, "private",
	    request->private ? json_true() : NULL);
}

char *
form_issue(const Request *request, GTimeZone *zone)
{
	g_autoptr(GString) body = g_string_new(NULL);
	if (request->kind == REQUEST_CALL) {
		append_call(body, request);
	} else {
		g_string_append(body,
		    request->kind == REQUEST_LIMIT ? "# Go past a limit?\n"
		                                   : "# A question\n");
		g_autofree char *question = agents_words(request);
		append_quoted(body, question ?: "", FORM_LIMIT);
	}
	const char *timer = request_waiter(request, 0).settings.timer;
	g_autofree char *timer_line = timer ? text_line(timer, 100) : NULL;
	append_section(body, "## For the timer", timer_line, MAX_LINE);
	append_deciding(body, request, false, zone);

	g_autoptr(json_t) front = front_matter(request, zone);
	field_set_str(front, "timer", timer);
	field_set_str(front, "nonce", request->nonce);
	return note_render(front, body->str);
}

char *
form_stub(const Request *request, const char *digest, GTimeZone *zone)
{
	g_autoptr(GString) body = g_string_new(NULL);
	if (request->kind == REQUEST_CALL)
		g_string_printf(body, "# Allow %s?\n", request->tool);
	else
		g_string_assign(body, "# A question\n");
	g_string_append_printf(body,
	    "\nThis request may hold private text, which stays out of git. While it is open,\n"
	    "read it on the page, or with:\n\n" INDENT
	    "nightdesk pending %s\n\nThe digest of its text is %s.\n",
	    request->id, digest);
	append_deciding(body, request, true, zone);

	g_autoptr(json_t) front = front_matter(request, zone);
	field_set_str(front, "nonce", request->nonce);
	return note_render(front, body->str);
}

Request
form_unsealed(const Request *request)
{
	Request unsealed = *request;
	unsealed.text = request->whole ?: request->text;
	return unsealed;
}

static char *
body_before(const Request *request, const char *heading)
{
	const char *body = strstr(request->text, "\n" FENCE) + strlen("\n" FENCE);
	return g_strchomp(g_strndup(body, find_heading(body, heading) - body));
}

char *
form_announce(const Request *request)
{
	Request unsealed = form_unsealed(request);
	return body_before(&unsealed, REPLY);
}

char *
form_without_deciding(const char *announced)
{
	return g_strchomp(
	    g_strndup(announced, find_heading(announced, DECIDING) - announced));
}

char *
form_current(const Request *request)
{
	if (!json_array_size(request->votes))
		return g_strdup(request->text);
	g_autoptr(json_t) voters = request_voters(request);
	g_autofree char *names = strings_join(voters, ", ");
	g_autofree char *tally = g_strdup_printf(
	    "%zu of %d, by %s", json_array_size(voters), request->needs, names);
	g_autoptr(json_t) value = json_string(tally);
	GString *out = g_string_new(FENCE);
	note_append_field(out, "approvals", value);
	return g_string_free(g_string_append(out, request->text + strlen(FENCE)), FALSE);
}

char *
form_as_issued(const char *text)
{
	text += strspn(text, " \t\n");
	GString *out = g_string_new_len(text, find_heading(text, REPLY) - text);
	const char *votes = out->str + MIN(out->len, strlen(FENCE));
	if (g_str_has_prefix(votes, VOTES) && strchr(votes, '\n'))
		g_string_erase(out, strlen(FENCE), strchr(votes, '\n') + 1 - votes);
	return g_string_free(g_string_append(out, REPLY "\n"), FALSE);
}

char *
form_reply(const char *text)
{
	const char *heading = find_heading(text, REPLY);
	const char *reply = *heading ? heading + strlen(REPLY) : heading;
	reply += *reply == ':';
	return text_is_blank(reply) ? NULL
	                            : g_strstrip(text_clip(reply, REPLY_LIMIT, NULL));
}

char *
form_add_reply(const char *text, const char *reply)
{
	return g_strconcat(text, *find_heading(text, REPLY) ? "\n" : "\n" REPLY "\n\n",
	    reply, "\n", NULL);
}

/* Whether two texts differ only in these characters. */
static bool
equal_ignoring(const char *a, const char *b, const char *ignored)
{
	for (;; a++, b++) {
		a += strspn(a, ignored);
		b += strspn(b, ignored);
		if (*a != *b || !*a)
			return *a == *b;
	}
}

/* Editors trim the ends of lines without being asked. */
static char *
trim_lines(const char *text)
{
	g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
	for (char **line = lines; *line; line++)
		g_strchomp(*line);
	return g_strchomp(g_strjoinv("\n", lines));
}

/* Cuts what is under the Arguments heading out of a file, and returns it. */
static char *
take_arguments(char *text)
{
	char *start = strchrnul(find_heading(text, ARGUMENTS), '\n');
	const char *next = strstr(start, "\n## ");
	const char *end = next ? next : start + strlen(start);
	char *args = g_strndup(start, end - start);
	memmove(start, end, strlen(end) + 1);
	return args;
}

static int
line_of_arguments(const char *text)
{
	int line = 1;
	for (const char *end = find_heading(text, ARGUMENTS); text < end; text++)
		line += *text == '\n';
	return line;
}

FormState
form_compare(const Request *request, const char *text, const char *name, json_t **args,
    GError **err)
{
	if (!strstr(text, request->nonce))
		return FORM_FOREIGN;

	g_autofree char *ours = g_strdup(request->text), *theirs = form_as_issued(text);
	g_autofree char *our_args = take_arguments(ours);
	g_autofree char *their_args = take_arguments(theirs);
	g_autofree char *issued = trim_lines(our_args);
	g_autofree char *returned = trim_lines(their_args);
	if (*issued && *returned && !g_str_equal(issued, returned)) {
		g_autoptr(Yaml) yaml =
		    yaml_parse(their_args, name, line_of_arguments(text), err);
		if (!yaml)
			return FORM_DAMAGED;
		if (!json_equal(yaml->root, request->args)) {
			*args = json_incref(yaml->root);
			return FORM_EDITED;
		}
	}
	if (!*issued == !*returned && equal_ignoring(ours, theirs, " \t\n"))
		return FORM_INTACT;
	fail(err, EX_DATAERR, "%s was changed outside its %s", name,
	    *issued ? "arguments and its reply" : "reply");
	return FORM_DAMAGED;
}

char *
form_proof_path(const Request *request, const Vote *vote, const char *suffix)
{
	return g_strdup_printf("%s/%s.%s.%s%s", folder_path(FOLDER_CLOSED), request->id,
	    vote->approver, vote->against ? "no." : "", suffix);
}

static void
append_vote(GString *out, const Request *request, const Vote *vote, GTimeZone *zone)
{
	g_autofree char *time = time_format(vote->at, zone);
	g_string_append_printf(out, "\n%s by %s, through %s, at %s.\n",
	    vote->against ? "Rejected" : "Approved", vote->name, vote->via, time);
	if (vote->reply && !request->private)
		append_quoted(out, vote->reply, REPLY_LIMIT);

	const json_t *proof = vote->proof;
	if (!proof)
		return;
	if (!json_object_get(proof, "payload")) {
		g_string_append(out,
		    "\nWhat was signed is the private text, which is not kept here.\n");
		return;
	}
	g_autofree char *stem = form_proof_path(request, vote, "");
	g_string_append_printf(out,
	    "\nTo verify the signature:\n\n" INDENT
	    "ssh-keygen -Y verify -I %s -n %s -f %ssigner -s %ssig < %ssigned\n",
	    vote->approver, field_str(proof, "namespace"), stem, stem, stem);
}

char *
form_close(const Request *request, const RequestEnd *ending, GTimeZone *zone)
{
	g_autoptr(json_t) front = front_matter(request, zone);
	g_autofree char *time = time_format(ending->time, zone);
	field_set_str(front, "decision", ending->decision);
	if (json_array_size(request->votes))
		json_object_set_new(front, "by", request_voters(request));
	field_set_str(front, "closed", time);
	field_set_str(front, "outcome", ending->outcome);

	g_autofree char *original = body_before(request, DECIDING);
	g_autoptr(GString) body = g_string_new(original);
	g_string_append(
	    body, json_array_size(request->votes) ? "\n\n## Decision\n" : "\n");
	for (size_t i = 0; i < json_array_size(request->votes); i++) {
		Vote vote = request_vote(request, i);
		append_vote(body, request, &vote, zone);
	}
	if (!request->private)
		append_section(body, REPLY, ending->reply, REPLY_LIMIT);
	if (!request->private && !ending->private)
		append_section(body, "## Outcome", ending->remark, MAX_LINE);
	return note_render(front, body->str);
}
