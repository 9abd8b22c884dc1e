/* why.c - go from a line to its commit, to that run, and to the event that caused it. */
#include "cli/commands.h"

#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "base/layout.h"
#include "base/text.h"
#include "base/transcript.h"
#include "cli/path.h"
#include "history/commit_info.h"
#include "history/git_exec.h"
#include "history/log_index.h"

#define QUOTE_LIMIT 1200
#define SHORTCUTS_FILE CACHE_DIR "/shortcuts"

/* A run that was cut in two names its events only in its last commit. */
static void
add_events_of_run(Repo *repo, json_t *info, const git_oid *id, GTimeZone *zone)
{
	g_autoptr(git_commit) tip = NULL;
	repo_tip(repo, &tip, NULL);
	g_autoptr(GPtrArray) commits =
	    log_index_of(repo, tip, field_str(info, "thread"), 0);
	for (guint i = 0;
	     i < commits->len && !git_oid_equal(git_commit_id(commits->pdata[i]), id);
	     i++) {
		g_autoptr(json_t) later = commit_info_read(commits->pdata[i], zone);
		if (json_object_get(later, "events"))
			json_object_set(info, "events", json_object_get(later, "events"));
	}
}

static bool
has_event(const json_t *record, const json_t *names)
{
	const json_t *events = json_object_get(record, "events");
	for (size_t i = 0; i < json_array_size(events); i++) {
		const char *uid = field_str(json_array_get(events, i), "uid");
		if (uid && strings_have(names, uid))
			return true;
	}
	return false;
}

static void
add_cause(json_t *info, const char *text)
{
	const char *earlier = field_str(info, "cause");
	json_object_set_new(info, "cause",
	    earlier ? json_sprintf("%s\n%s", earlier, text) : json_string(text));
}

/* Gives each commit of a thread the text of its events, if the transcript still has it.
 */
static void
read_causes(const Cli *cli, const char *thread, const json_t *infos)
{
	g_autoptr(Transcript) transcript = transcript_of(cli->root, thread, NULL);
	for (json_t *input; transcript && (input = transcript_next(transcript, "input"));
	     json_decref(input))
		for (size_t i = 0; field_str(input, "text") && i < json_array_size(infos);
		     i++) {
			json_t *info = json_array_get(infos, i);
			if (field_is(info, "thread", thread) &&
			    has_event(input, json_object_get(info, "events")))
				add_cause(info, field_str(input, "text"));
		}
}

static void
add_causes(const Cli *cli, const json_t *infos)
{
	g_autoptr(json_t) threads = json_array();
	for (size_t i = 0; i < json_array_size(infos); i++)
		if (field_str(json_array_get(infos, i), "thread"))
			strings_add(
			    threads, field_str(json_array_get(infos, i), "thread"));
	for (size_t i = 0; i < json_array_size(threads); i++)
		read_causes(cli, json_string_value(json_array_get(threads, i)), infos);
}

static json_t *
explain(Repo *repo, const char *hex, GTimeZone *zone)
{
	git_oid id;
	g_autoptr(git_commit) commit = NULL;
	if (git_oid_fromstr(&id, hex) < 0 ||
	    git_commit_lookup(&commit, repo->git, &id) < 0)
		return json_pack("{ss}", "kind", "uncommitted");
	json_t *info = commit_info_read(commit, zone);
	if (field_is(info, "kind", "run") && !json_object_get(info, "events"))
		add_events_of_run(repo, info, &id, zone);
	return info;
}

/* The commit_info of each commit in git's porcelain, with the "lines" that it wrote. */
static json_t *
read_blame(const Cli *cli, Repo *repo, const char *blame)
{
	g_autoptr(GTimeZone) zone = cli_zone(cli);
	g_autoptr(json_t) by_commit = json_object();
	json_t *infos = json_array(), *info = NULL;
	gint64 number = 0;
	g_auto(GStrv) lines = g_strsplit(blame, "\n", -1);
	for (char **line = lines; *line; line++) {
		g_auto(GStrv) words = g_strsplit(*line, " ", 4);
		if (**line == '\t') {
			g_autofree char *text =
			    text_decode(*line + 1, strlen(*line + 1), NULL);
			json_array_append_new(json_object_get(info, "lines"),
			    json_pack("{sI ss}", "line", (json_int_t)number, "text",
			        g_strchomp(text)));
		} else if (g_strv_length(words) >= 3 &&
		    strlen(words[0]) == GIT_OID_HEXSZ) {
			number = g_ascii_strtoll(words[2], NULL, 10);
			if ((info = json_object_get(by_commit, words[0])))
				continue;
			info = explain(repo, words[0], zone);
			json_object_set_new(info, "lines", json_array());
			json_object_set(by_commit, words[0], info);
			json_array_append_new(infos, info);
		}
	}
	return infos;
}

static json_t *
blame(const Cli *cli, Repo *repo, const char *path, guint64 line, GError **err)
{
	g_autoptr(git_commit) tip = NULL;
	git_oid id = repo_id_at(repo_tip(repo, &tip, NULL) ? tip : NULL, path);
	if (git_oid_is_zero(&id)) {
		fail(err, EX_NOINPUT, "%s %s", path,
		    repo_never_tracks(path) ? "is never in git" : "is not in git yet");
		return NULL;
	}
	g_autofree char *range = g_strdup_printf("-L%" G_GUINT64_FORMAT ",+1", line);
	g_autofree char *grafts = log_index_shortcuts(repo, tip);
	bool quick = file_deliver(
	    cli->root, CACHE_DIR, SHORTCUTS_FILE, grafts, strlen(grafts), NULL);
	g_autofree char *output = git_exec_run(cli->path,
	    (const char *[]){ "blame", "--porcelain", "-S",
	        quick ? SHORTCUTS_FILE : "/dev/null", line ? range : "--root", "--", path,
	        NULL },
	    err);
	if (!output && line)
		(*err)->code = EX_DATAERR;
	return output ? read_blame(cli, repo, output) : NULL;
}

static json_t *
find_removal(const Cli *cli, Repo *repo, const char *path, GError **err)
{
	g_autofree char *hex = git_exec_run(cli->path,
	    (const char *[]){ "rev-list", "-1", BRANCH_REF, "--", path, NULL }, err);
	if (hex && !*hex)
		fail(err, EX_NOINPUT, "the desk has no %s, and git has never had it",
		    path);
	g_autoptr(GTimeZone) zone = cli_zone(cli);
	return hex && *hex ? json_pack("[o]", explain(repo, hex, zone)) : NULL;
}

static void
print_field(const char *label, const char *text)
{
	g_autofree char *plain = text_plain(text ? text : "");
	g_auto(GStrv) lines = g_strsplit(plain, "\n", -1);
	for (char **line = lines; *line; line++)
		printf("  %-9s%s\n", line == lines ? label : "", *line);
}

static void
print_list(const char *label, const json_t *list)
{
	g_autofree char *text = strings_join(list, ", ");
	print_field(label, text);
}

static void
print_commit(const char *path, const json_t *info)
{
	g_autofree char *name = text_line(path, 300);
	const json_t *lines = json_object_get(info, "lines");
	if (!lines)
		printf("%s is gone; git last changed it in:\n", name);
	for (size_t i = 0; i < json_array_size(lines); i++) {
		const json_t *line = json_array_get(lines, i);
		g_autofree char *text = text_line(field_str(line, "text"), 200);
		printf(
		    "%s:%" G_GINT64_FORMAT ": %s\n", name, field_int(line, "line"), text);
	}
	if (!field_str(info, "commit")) {
		print_field("commit", "none yet");
		return;
	}

	g_autofree char *commit = g_strdup_printf(
	    "%.8s %s", field_str(info, "commit"), field_str(info, "subject"));
	print_field("commit", commit);
	print_field("time", field_str(info, "time"));
	print_field("by", field_str(info, "author"));
	print_field("thread", field_str(info, "thread"));
	print_list("tools", json_object_get(info, "tools"));
	print_list("approval", json_object_get(info, "approvals"));
	print_field("request", field_str(info, "request"));
	print_list("event", json_object_get(info, "events"));
	g_autofree char *cause = text_clip(
	    field_str(info, "cause") ?: "(its transcript is gone)", QUOTE_LIMIT, NULL);
	if (json_object_get(info, "events"))
		print_field("cause", cause);
}

bool
cmd_why(Cli *cli, GError **err)
{
	gboolean json = FALSE;
	const GOptionEntry options[] = { CLI_JSON_OPTION(&json), { 0 } };
	if (!cli_open(cli, options, 1, 1, err))
		return false;
	g_autofree char *path = cli_path_in_desk(cli, cli->argv[0], NULL);
	g_autofree char *given = g_strdup(cli->argv[0]);
	char *colon = path && file_exists(cli->root, path) ? NULL : strrchr(given, ':');
	guint64 line = 0;
	if (colon &&
	    g_ascii_string_to_unsigned(colon + 1, 10, 0, G_MAXINT, &line, NULL)) {
		if (!line)
			return fail(err, EX_USAGE, "lines are counted from 1");
		*colon = '\0';
	}
	g_free(path);
	path = cli_path_in_desk(cli, given, err);
	g_autoptr(Repo) repo = path ? repo_open(cli->path, false, err) : NULL;
	if (!repo)
		return false;

	g_autoptr(json_t) infos = file_exists(cli->root, path)
	    ? blame(cli, repo, path, line, err)
	    : find_removal(cli, repo, path, err);
	add_causes(cli, infos);
	if (infos && json)
		cli_print_json(infos);
	for (size_t i = 0; !json && i < json_array_size(infos); i++) {
		fputs(i ? "\n" : "", stdout);
		print_commit(path, json_array_get(infos, i));
	}
	return infos;
}
