#include "forget/rewrite.h"

#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "forget/marker.h"
#include "history/branch.h"
#include "history/git_exec.h"
#include "history/locks.h"
#include "history/tree.h"

typedef struct {
	git_oid from, to; /* to is zero for what goes */
} Renaming;

typedef struct {
	Repo *repo;
	const char *path;
	const Matcher *matcher;
	Pack *pack;
	GHashTable *renamed; /* a set of Renamings */
	GHashTable *on_path; /* the same, for trees that are met on the way to path */
} Rewrite;

static GHashTable *
ids_new(void)
{
	return g_hash_table_new_full(repo_id_hash, repo_id_equal, g_free, NULL);
}

static void
rename_id(GHashTable *table, const git_oid *from, const git_oid *to)
{
	g_hash_table_add(table, g_memdup2(&(Renaming){ *from, *to }, sizeof(Renaming)));
}

static git_revwalk *
walk_all(Repo *repo, GError **err)
{
	g_autoptr(git_revwalk) walk = NULL;
	if (git_revwalk_new(&walk, repo->git) < 0 ||
	    git_revwalk_sorting(walk, GIT_SORT_TOPOLOGICAL | GIT_SORT_REVERSE) < 0 ||
	    git_revwalk_push_glob(walk, "*") < 0) {
		fail_git(err, "read the history");
		return NULL;
	}
	return g_steal_pointer(&walk);
}

static bool
collect_versions(
    Repo *repo, git_revwalk *walk, const char *path, GHashTable *versions, GError **err)
{
	git_oid id, tree = { 0 };
	int status;
	while ((status = git_revwalk_next(&id, walk)) == 0) {
		g_autoptr(git_commit) commit = NULL;
		if ((status = git_commit_lookup(&commit, repo->git, &id)) < 0)
			break;
		if (git_oid_equal(&tree, git_commit_tree_id(commit)))
			continue;
		tree = *git_commit_tree_id(commit);
		id = repo_id_at(commit, path);
		if (!git_oid_is_zero(&id))
			g_hash_table_add(versions, g_memdup2(&id, sizeof id));
	}
	return status == GIT_ITEROVER || fail_git(err, "read the history");
}

GHashTable *
rewrite_versions(Repo *repo, const char *path, GError **err)
{
	g_autoptr(git_revwalk) walk = walk_all(repo, err);
	g_autoptr(GHashTable) versions = ids_new();
	return walk && collect_versions(repo, walk, path, versions, err)
	    ? g_steal_pointer(&versions)
	    : NULL;
}

bool
rewrite_add_versions(Repo *repo, const char *path, const git_oid *since,
    GHashTable *versions, GError **err)
{
	g_autoptr(git_revwalk) walk = NULL;
	if (git_revwalk_new(&walk, repo->git) < 0 ||
	    git_revwalk_push_glob(walk, BRANCH_REF "*") < 0 ||
	    (!git_oid_is_zero(since) && git_revwalk_hide(walk, since) < 0))
		return fail_git(err, "read the history");
	return collect_versions(repo, walk, path, versions, err);
}

bool
rewrite_begin(Repo *repo, const char *path, const Matcher *matcher, GError **err)
{
	if (git_reference_name_to_id(&(git_oid){ 0 }, repo->git, "refs/stash") == 0)
		return fail(err, EX_TEMPFAIL,
		    "git has a stash, which a rewrite would lose; pop or drop it first");
	g_autoptr(GPtrArray) others = file_list(repo->dir, "worktrees");
	if (others->len)
		return fail(err, EX_TEMPFAIL,
		    "git has another work tree, which would keep the old history; remove it first");
	g_autofree char *earlier = rewrite_marker_path(repo->root);
	if (earlier && !g_str_equal(earlier, path))
		return fail(err, EX_TEMPFAIL,
		    "first finish 'nightdesk forget --history %s'", earlier);
	return rewrite_marker_put(repo->dir, path, matcher, err);
}

static bool
rewrite_blob(Rewrite *rewrite, git_oid *id, GError **err)
{
	const Renaming *known = g_hash_table_lookup(rewrite->renamed, id);
	if (known) {
		*id = known->to;
		return true;
	}
	g_autoptr(GBytes) old = repo_read(rewrite->repo, id, err);
	if (!old)
		return false;
	g_autoptr(GBytes) redacted = matcher_redact(rewrite->matcher, old);
	git_oid from = *id;
	if (redacted)
		*id = pack_add(rewrite->pack, GIT_OBJECT_BLOB, redacted, NULL);
	rename_id(rewrite->renamed, &from, id);
	return true;
}

static bool rewrite_tree(
    Rewrite *rewrite, git_oid *id, const char *name, const char *rest, GError **err);

/* rest is what remains of the path, or NULL if this folder does not lead there. */
static bool
rewrite_entry(
    Rewrite *rewrite, TreeFile *file, const char *name, const char *rest, GError **err)
{
	const char *after =
	    rest && g_str_has_prefix(rest, name) ? rest + strlen(name) : "-";
	if (*after == '\0') {
		file->id = (git_oid){ 0 };
		return true;
	}
	if (file->mode == GIT_FILEMODE_TREE)
		return rewrite_tree(
		    rewrite, &file->id, name, *after == '/' ? after + 1 : NULL, err);
	return file->mode == GIT_FILEMODE_COMMIT || rewrite_blob(rewrite, &file->id, err);
}

static bool
rewrite_tree(
    Rewrite *rewrite, git_oid *id, const char *name, const char *rest, GError **err)
{
	GHashTable *renamed = rest ? rewrite->on_path : rewrite->renamed;
	const Renaming *known = g_hash_table_lookup(renamed, id);
	if (known) {
		*id = known->to;
		return true;
	}
	g_autoptr(git_tree) tree = NULL;
	if (git_tree_lookup(&tree, rewrite->repo->git, id) < 0)
		return fail_git(err, "read a git tree");

	g_autoptr(GString) out = g_string_new(NULL);
	bool changed = false;
	for (size_t i = 0; i < git_tree_entrycount(tree); i++) {
		const git_tree_entry *entry = git_tree_entry_byindex(tree, i);
		const char *inner = git_tree_entry_name(entry);
		TreeFile file = { *git_tree_entry_id(entry),
			git_tree_entry_filemode(entry) };
		if (!rewrite_entry(rewrite, &file, inner, rest, err))
			return false;
		changed |= !git_oid_equal(&file.id, git_tree_entry_id(entry));
		if (!git_oid_is_zero(&file.id))
			tree_append_entry(out, inner, strlen(inner), &file);
	}

	/* Only the root, which has no name, may be empty. */
	bool vanishes = !out->len && *name;
	g_autoptr(GBytes) content = g_string_free_to_bytes(g_steal_pointer(&out));
	if (changed)
		*id = vanishes ? (git_oid){ 0 }
		               : pack_add(rewrite->pack, GIT_OBJECT_TREE, content, name);
	rename_id(renamed, git_tree_id(tree), id);
	return true;
}

/* Renames the id in one line of a commit's or tag's header, in place. */
static bool
rewrite_header_line(Rewrite *rewrite, char *line, GError **err)
{
	bool is_tree = g_str_has_prefix(line, "tree ");
	if (!is_tree && !g_str_has_prefix(line, "parent ") &&
	    !g_str_has_prefix(line, "object "))
		return true;
	char *hex = strchr(line, ' ') + 1;
	git_oid id;
	if (git_oid_fromstrn(&id, hex, GIT_OID_HEXSZ) < 0)
		return fail_git(err, "read a commit");
	const Renaming *known =
	    is_tree ? NULL : g_hash_table_lookup(rewrite->renamed, &id);
	if (is_tree && !rewrite_tree(rewrite, &id, "", rewrite->path, err))
		return false;
	git_oid_fmt(hex, known ? &known->to : &id);
	return true;
}

/* Appends a header without its signature, which would no longer verify. */
static void
append_unsigned(GString *out, char **header)
{
	bool signature = false;
	for (char **line = header; *line; line++) {
		if (**line != ' ')
			signature = g_str_has_prefix(*line, "gpgsig") ||
			    g_str_has_prefix(*line, "mergetag");
		if (!signature)
			g_string_append_printf(out, "%s\n", *line);
	}
}

/* Rewrites a commit, whose parents must be done, or a tag. */
static bool
rewrite_record(Rewrite *rewrite, const git_oid *id, git_object_t type, GError **err)
{
	g_autoptr(GBytes) old = repo_read(rewrite->repo, id, err);
	if (!old)
		return false;
	g_auto(GStrv) parts = g_strsplit(g_bytes_get_data(old, NULL), "\n\n", 2);
	g_auto(GStrv) header = g_strsplit(parts[0], "\n", -1);
	for (char **line = header; *line; line++)
		if (!rewrite_header_line(rewrite, *line, err))
			return false;
	g_autofree char *renamed = g_strjoinv("\n", header);
	g_autoptr(GBytes) message = bytes_take_text(g_strdup(parts[1] ? parts[1] : ""));
	g_autoptr(GBytes) redacted = matcher_redact(rewrite->matcher, message);
	if (!redacted && g_str_equal(renamed, parts[0]))
		return true;

	GString *out = g_string_new(NULL);
	append_unsigned(out, header);
	g_string_append_printf(out, "\n%s",
	    (const char *)g_bytes_get_data(redacted ? redacted : message, NULL));
	g_autoptr(GBytes) content = g_string_free_to_bytes(out);
	git_oid to = pack_add(rewrite->pack, type, content, NULL);
	rename_id(rewrite->renamed, id, &to);
	return pack_size(rewrite->pack) < PACK_LIMIT ||
	    pack_write(rewrite->pack, rewrite->repo, err);
}

static int
keep_file_as_is(
    G_GNUC_UNUSED const char *folder, const git_tree_entry *entry, void *renamed)
{
	if (git_tree_entry_type(entry) == GIT_OBJECT_BLOB)
		rename_id(renamed, git_tree_entry_id(entry), git_tree_entry_id(entry));
	return 0;
}

static bool
rewrite_commits(
    Rewrite *rewrite, const git_commit *tip, GHashTable *versions, GError **err)
{
	GHashTableIter each;
	g_hash_table_iter_init(&each, versions);
	for (void *id; g_hash_table_iter_next(&each, &id, NULL);)
		rename_id(rewrite->renamed, id, &(git_oid){ 0 });
	g_autoptr(git_tree) tree = NULL;
	if (git_commit_tree(&tree, tip) < 0 ||
	    git_tree_walk(tree, GIT_TREEWALK_PRE, keep_file_as_is, rewrite->renamed) < 0)
		return fail_git(err, "read a git tree");

	g_autoptr(git_revwalk) walk = walk_all(rewrite->repo, err);
	for (git_oid id; walk && git_revwalk_next(&id, walk) == 0;)
		if (!rewrite_record(rewrite, &id, GIT_OBJECT_COMMIT, err))
			return false;
	return walk && pack_write(rewrite->pack, rewrite->repo, err);
}

static bool
move_ref(Rewrite *rewrite, const char *name, GError **err)
{
	Repo *repo = rewrite->repo;
	g_autoptr(git_reference) ref = NULL;
	if (git_reference_lookup(&ref, repo->git, name) < 0)
		return fail_git(err, "read %s", name);
	const git_oid *id = git_reference_target(ref);
	git_object_t type = GIT_OBJECT_INVALID;
	if (id && git_odb_read_header(&(size_t){ 0 }, &type, repo->objects, id) == 0 &&
	    type == GIT_OBJECT_TAG &&
	    !(rewrite_record(rewrite, id, type, err) &&
	        pack_write(rewrite->pack, repo, err)))
		return false;

	const Renaming *known = id ? g_hash_table_lookup(rewrite->renamed, id) : NULL;
	return !id || branch_move_other(repo, name, id, known ? &known->to : id, err);
}

static bool
move_refs(Rewrite *rewrite, const git_commit *tip, GError **err)
{
	Repo *repo = rewrite->repo;
	g_auto(git_strarray) names = { 0 };
	if (git_reference_list(&names, repo->git) < 0)
		return fail_git(err, "list the refs");
	for (size_t i = 0; i < names.count; i++)
		if (!g_str_equal(names.strings[i], BRANCH_REF) &&
		    !move_ref(rewrite, names.strings[i], err))
			return false;

	const Renaming *known = g_hash_table_lookup(rewrite->renamed, git_commit_id(tip));
	g_autoptr(GHashTable) no_files = g_hash_table_new(NULL, NULL);
	return !known || branch_move(repo, tip, &known->to, no_files, "", err);
}

/* Removes the files that git neither counts as history nor prunes. */
static void
remove_leftovers(Repo *repo)
{
	static const char *const files[] = { "AUTO_MERGE", "COMMIT_EDITMSG", "FETCH_HEAD",
		"MERGE_MSG", "ORIG_HEAD", "REBASE_HEAD", "SQUASH_MSG",
		"objects/info/commit-graph",
		"objects/info/commit-graphs/commit-graph-chain", OUR_GIT_DIR "pack" };
	for (size_t i = 0; i < G_N_ELEMENTS(files); i++)
		unlinkat(repo->dir, files[i], 0);
	pack_release(repo);
	pack_remove_unfinished(repo);
}

static bool
delete_old_objects(Repo *repo, GError **err)
{
	static const char *const commands[][8] = {
		{ "reflog", "expire", "--expire=now", "--expire-unreachable=now",
		    "--all" },
		{ "repack", "-a", "-d", "-n", "-q" },
		{ "prune", "--expire=now" },
	};
	remove_leftovers(repo);
	for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
		g_autofree char *output = git_exec_run(repo->path, commands[i], err);
		if (!output)
			return false;
	}
	return true;
}

static bool
check_gone(const Rewrite *rewrite, GHashTable *versions, GError **err)
{
	g_autoptr(Repo) afresh = repo_open(rewrite->repo->path, false, err);
	GHashTableIter each;
	g_hash_table_iter_init(&each, versions);
	for (void *id; afresh && g_hash_table_iter_next(&each, &id, NULL);) {
		const Renaming *known = g_hash_table_lookup(rewrite->renamed, id);
		if (git_oid_is_zero(&known->to) && git_odb_exists(afresh->objects, id))
			return fail(err, EX_SOFTWARE,
			    "git still holds %s as the object %s, perhaps in a pack with a .keep file",
			    rewrite->path, git_oid_tostr_s(id));
	}
	return afresh;
}

bool
rewrite_history(Repo *repo, const char *path, GHashTable *versions,
    const Matcher *matcher, GError **err)
{
	g_autoptr(git_commit) tip = NULL;
	if (!repo_tip(repo, &tip, err) || !branch_check(repo, tip, &(bool){ 0 }, err))
		return false;
	git_oid left = repo_id_at(tip, path);
	if (!tip || !git_oid_is_zero(&left))
		return fail(err, EX_TEMPFAIL, "the removal of %s is not committed", path);

	g_autoptr(Pack) pack = pack_new();
	g_autoptr(GHashTable) renamed = ids_new();
	g_autoptr(GHashTable) on_path = ids_new();
	Rewrite rewrite = { repo, path, matcher, pack, renamed, on_path };
	return rewrite_commits(&rewrite, tip, versions, err) &&
	    move_refs(&rewrite, tip, err) && delete_old_objects(repo, err) &&
	    check_gone(&rewrite, versions, err) && rewrite_marker_clear(repo->dir, err);
}
