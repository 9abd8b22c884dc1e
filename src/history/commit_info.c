#include "history/commit_info.h"

#include <string.h>

#include "base/clock.h"

typedef enum {
	AS_TEXT,
	AS_LIST,
	AS_INTEGER,
	AS_REAL,
} FieldType;

static const struct {
	const char *trailer, *field;
	FieldType type;
} fields[] = {
	{ "Thread", "thread", AS_TEXT },
	{ "Event", "events", AS_LIST },
	{ "Tool", "tools", AS_LIST },
	{ "Approval", "approvals", AS_LIST },
	{ "Tokens", "tokens", AS_INTEGER },
	{ "Cost", "cost", AS_REAL },
	{ "Request", "request", AS_TEXT },
	{ "Decision", "decision", AS_TEXT },
	{ "Forgotten", "forgotten", AS_TEXT },
};

static json_t *
text_to_json(const char *text)
{
	g_autofree char *valid = g_utf8_make_valid(text ? text : "", -1);
	return json_string(valid);
}

static json_t *
value_of(FieldType type, json_t *earlier, const char *text)
{
	if (type == AS_INTEGER)
		return json_integer(g_ascii_strtoll(text, NULL, 10));
	if (type == AS_REAL)
		return json_real(g_ascii_strtod(text + (*text == '$'), NULL));
	if (type == AS_TEXT)
		return text_to_json(text);
	json_t *list = earlier ? json_incref(earlier) : json_array();
	json_array_append_new(list, text_to_json(text));
	return list;
}

static bool
read_trailer(json_t *info, const char *line)
{
	for (size_t i = 0; i < G_N_ELEMENTS(fields); i++) {
		size_t length = strlen(fields[i].trailer);
		if (strncmp(line, fields[i].trailer, length) != 0 ||
		    !g_str_has_prefix(line + length, ": "))
			continue;
		json_t *earlier = json_object_get(info, fields[i].field);
		json_object_set_new(info, fields[i].field,
		    value_of(fields[i].type, earlier, line + length + 2));
		return true;
	}
	return false;
}

/* Only our own commits have trailers: a person's may quote them, after a squash. */
static void
read_message(json_t *info, const git_commit *commit)
{
	g_auto(GStrv) lines = g_strsplit(git_commit_message(commit), "\n", -1);
	json_object_set_new(info, "subject", text_to_json(lines[0]));
	g_autoptr(GString) body = g_string_new(NULL);
	for (size_t i = 1; lines[0] && lines[i]; i++)
		if (!repo_is_ours(commit) || !read_trailer(info, lines[i]))
			g_string_append_printf(body, "%s\n", g_strchug(lines[i]));
	if (*g_strstrip(body->str))
		json_object_set_new(info, "body", text_to_json(body->str));
}

static const char *
kind_of(const json_t *info, const git_commit *commit)
{
	if (json_object_get(info, "forgotten"))
		return "forget";
	if (json_object_get(info, "decision"))
		return "decision";
	if (json_object_get(info, "request"))
		return "request";
	if (json_object_get(info, "thread"))
		return "run";
	return g_str_equal(git_commit_author(commit)->email, DAEMON_EMAIL) ? "desk"
	                                                                   : "edit";
}

json_t *
commit_info_read(const git_commit *commit, GTimeZone *zone)
{
	const git_signature *author = git_commit_author(commit);
	g_autofree char *time = time_format(author->when.time * G_USEC_PER_SEC, zone);
	json_t *info =
	    json_pack("{ss ss? sn so}", "commit", git_oid_tostr_s(git_commit_id(commit)),
	        "time", time, "kind", "author", text_to_json(author->name));
	read_message(info, commit);
	field_set_str(info, "kind", kind_of(info, commit));
	return info;
}

static git_tree *
subtree(Repo *repo, const git_tree_entry *entry)
{
	git_tree *tree = NULL;
	if (entry && git_tree_entry_type(entry) == GIT_OBJECT_TREE)
		git_tree_lookup(&tree, repo->git, git_tree_entry_id(entry));
	return tree;
}

static const git_tree_entry *
entry_at(const git_tree *tree, size_t index)
{
	return tree ? git_tree_entry_byindex(tree, index) : NULL;
}

/* Unlike libgit2's diff, it does not go through the folders that are the same. */
static void
add_differences(Repo *repo, const git_tree *before, const git_tree *after,
    const char *folder, json_t *files)
{
	for (size_t i = 0, j = 0; entry_at(before, i) || entry_at(after, j);) {
		const git_tree_entry *old = entry_at(before, i),
		                     *new = entry_at(after, j);
		int order = !old ? 1 : !new ? -1 : git_tree_entry_cmp(old, new);
		const git_tree_entry *either = order < 0 ? old : new;
		i += order <= 0;
		j += order >= 0;
		if (order == 0 &&
		    git_oid_equal(git_tree_entry_id(old), git_tree_entry_id(new)) &&
		    git_tree_entry_filemode(old) == git_tree_entry_filemode(new))
			continue;
		bool is_folder = git_tree_entry_type(either) == GIT_OBJECT_TREE;
		g_autofree char *path = g_strconcat(
		    folder, git_tree_entry_name(either), is_folder ? "/" : "", NULL);
		g_autoptr(git_tree) from = subtree(repo, order <= 0 ? old : NULL);
		g_autoptr(git_tree) to = subtree(repo, order >= 0 ? new : NULL);
		if (is_folder)
			add_differences(repo, from, to, path, files);
		else
			json_array_append_new(files, text_to_json(path));
	}
}

json_t *
commit_info_files(Repo *repo, const git_commit *commit)
{
	json_t *files = json_array();
	g_autoptr(git_commit) parent = NULL;
	g_autoptr(git_tree) before = NULL;
	g_autoptr(git_tree) after = NULL;
	if (git_commit_parent(&parent, commit, 0) == 0 &&
	    (git_oid_equal(git_commit_tree_id(parent), git_commit_tree_id(commit)) ||
	        git_commit_tree(&before, parent) < 0))
		return files;
	if (git_commit_tree(&after, commit) == 0)
		add_differences(repo, before, after, "", files);
	return files;
}

GStrv
commit_info_threads(const git_commit *commit)
{
	static const char trailer[] = "\nThread: ";
	GPtrArray *threads = g_ptr_array_new();
	const char *at = git_commit_message(commit);
	while (repo_is_ours(commit) && (at = strstr(at, trailer))) {
		at += strlen(trailer);
		g_ptr_array_add(threads, g_strndup(at, strcspn(at, "\n")));
	}
	g_ptr_array_add(threads, NULL);
	return (GStrv)g_ptr_array_free(threads, FALSE);
}

void
commit_info_step_back(git_commit **commit)
{
	git_commit *parent = NULL;
	git_commit_parent(&parent, *commit, 0);
	git_commit_free(*commit);
	*commit = parent;
}
