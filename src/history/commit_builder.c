#include "history/commit_builder.h"

#include "base/text.h"
#include "history/branch.h"

#define DAEMON DAEMON_NAME " <" DAEMON_EMAIL ">"

static git_oid
start_id(const CommitBuilder *chain)
{
	return chain->start ? *git_commit_id(chain->start) : (git_oid){ 0 };
}

CommitBuilder *
commit_builder_new(Repo *repo, GError **err)
{
	git_commit *start = NULL;
	if (!repo_tip(repo, &start, err))
		return NULL;
	CommitBuilder *chain = g_new(CommitBuilder, 1);
	*chain = (CommitBuilder){
		.repo = repo,
		.start = start,
		.tree = tree_open(repo, start),
		.pack = pack_new(),
		.files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
		.overtaken = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
	};
	chain->tip = start_id(chain);
	return chain;
}

void
commit_builder_free(CommitBuilder *chain)
{
	git_commit_free(chain->start);
	tree_free(chain->tree);
	pack_free(chain->pack);
	g_hash_table_unref(chain->files);
	g_hash_table_unref(chain->overtaken);
	g_free(chain);
}

static void
append_id(GString *out, const char *field, const git_oid *id)
{
	char hex[GIT_OID_HEXSZ];
	git_oid_fmt(hex, id);
	g_string_append_len(g_string_append(out, field), hex, sizeof hex);
	g_string_append_c(out, '\n');
}

static void
commit(CommitBuilder *chain, const char *author, const char *date, const char *message,
    const git_oid *merge)
{
	git_oid tree = tree_write(chain->tree, chain->pack);
	GString *out = g_string_sized_new(511);
	append_id(out, "tree ", &tree);
	if (!git_oid_is_zero(&chain->tip))
		append_id(out, "parent ", &chain->tip);
	if (merge)
		append_id(out, "parent ", merge);
	g_string_append_printf(out, "author %s %s\ncommitter " DAEMON " %s\n\n%s", author,
	    date, date, message);
	g_autoptr(GBytes) content = g_string_free_to_bytes(out);
	chain->tip = pack_add(chain->pack, GIT_OBJECT_COMMIT, content, NULL);
}

static bool
set_file(CommitBuilder *chain, const char *path, GBytes *content, git_filemode_t mode,
    GError **err)
{
	TreeFile file = { 0 };
	if (content)
		file = (TreeFile){ pack_add(chain->pack, GIT_OBJECT_BLOB, content, path),
			mode };
	g_hash_table_insert(chain->files, g_strdup(path), g_new0(TreeFile, 1));
	return tree_set(chain->tree, path, &file, err);
}

static char *
identity(const char *name, const char *email)
{
	g_autofree char *line = g_strstrip(g_strdelimit(text_line(name, 200), "<>", ' '));
	return g_strdup_printf("%s <%s>", *line ? line : "someone", email);
}

static void
commit_as_person(CommitBuilder *chain, const char *verb, const char *path, guint count,
    const char *date)
{
	g_autoptr(git_signature) user = NULL;
	git_signature_default(&user, chain->repo->git);
	g_autofree char *author =
	    identity(user ? user->name : "owner", user ? user->email : "");
	g_autofree char *subject = count == 1 ? g_strdup_printf("%s %s", verb, path)
	                                      : g_strdup_printf("Edit %u files", count);
	g_autofree char *message = entry_message(subject, NULL, NULL);
	commit(chain, author, date, message, NULL);
}

static const char *
verb_for(const TreeFile *known, const GBytes *content)
{
	return !content ? "Remove" : known->mode ? "Edit" : "Add";
}

bool
commit_builder_add_edits(
    CommitBuilder *chain, GPtrArray *edits, const char *date, GError **err)
{
	const char *verb = NULL, *path = NULL;
	guint count = 0;
	for (guint i = 0; i < edits->len; i++) {
		const Edit *edit = edits->pdata[i];
		TreeFile known;
		if (!tree_get(chain->tree, edit->path, &known, err))
			return false;
		if (known.mode && !git_oid_equal(&known.id, &edit->before))
			continue;
		if (!known.mode && edit->content && !git_oid_is_zero(&edit->before))
			continue;
		if (!set_file(chain, edit->path, edit->content, edit->mode, err))
			return false;
		verb = verb_for(&known, edit->content);
		path = edit->path;
		count++;
	}
	if (count)
		commit_as_person(chain, verb, path, count, date);
	return true;
}

/*
 * While a change waited, a person may have committed it with `git commit -a`,
 * perhaps with more on top. To replay it then would undo their work for a while.
 */
static bool
is_overtaken(CommitBuilder *chain, const Change *change, const git_oid *before,
    const TreeFile *known)
{
	Repo *repo = chain->repo;
	if (change->before && !git_odb_exists(repo->objects, before))
		return false;
	g_autoptr(Edit) now = edit_read(repo, change->path);
	git_oid id = repo_blob_id(now ? now->content : NULL);
	return now && git_oid_equal(&id, &known->id);
}

static bool
follows(const Change *change, const TreeFile *known)
{
	git_oid before = repo_blob_id(change->before);
	return change->blind || git_oid_equal(&before, &known->id);
}

static bool
is_wanted(CommitBuilder *chain, const Change *change, const TreeFile *known)
{
	if (!known->mode && !repo_would_add(chain->repo, change->path))
		return false;
	git_oid before = repo_blob_id(change->before);
	if (!follows(change, known) && is_overtaken(chain, change, &before, known))
		g_hash_table_add(chain->overtaken, g_strdup(change->path));
	return change->blind || !g_hash_table_contains(chain->overtaken, change->path);
}

/* Keeps the mode that git has, as the store keeps the file's. */
static bool
set_content(CommitBuilder *chain, const char *path, GBytes *content, GError **err)
{
	TreeFile known;
	return tree_get(chain->tree, path, &known, err) &&
	    set_file(chain, path, content,
	        known.mode == GIT_FILEMODE_BLOB_EXECUTABLE ? known.mode
	                                                   : GIT_FILEMODE_BLOB,
	        err);
}

/* Commits the person's versions that the changes start from. Returns those to make. */
static GPtrArray *
commit_starting_points(CommitBuilder *chain, const json_t *entry, GError **err)
{
	g_autoptr(GPtrArray) wanted =
	    g_ptr_array_new_with_free_func((GDestroyNotify)change_free);
	const json_t *changes = json_object_get(entry, "changes");
	const char *verb = NULL, *path = NULL;
	guint count = 0;
	for (size_t i = 0; i < json_array_size(changes); i++) {
		g_autoptr(Change) change = change_from_json(json_array_get(changes, i));
		TreeFile known;
		if (!tree_get(chain->tree, change->path, &known, err))
			return NULL;
		if (!is_wanted(chain, change, &known))
			continue;
		if (!follows(change, &known)) {
			if (!set_content(chain, change->path, change->before, err))
				return NULL;
			verb = verb_for(&known, change->before);
			path = change->path;
			count++;
		}
		g_ptr_array_add(wanted, g_steal_pointer(&change));
	}
	if (count)
		commit_as_person(chain, verb, path, count, field_str(entry, "date"));
	return g_steal_pointer(&wanted);
}

bool
commit_builder_add_entry(CommitBuilder *chain, const json_t *entry, GError **err)
{
	g_autoptr(GPtrArray) changes = commit_starting_points(chain, entry, err);
	if (!changes)
		return false;
	for (guint i = 0; i < changes->len; i++) {
		const Change *change = changes->pdata[i];
		if (!set_content(chain, change->path, change->after, err))
			return false;
	}

	/* A branch that was pushed may have been deleted and pruned since. */
	git_oid other;
	const char *merge = field_str(entry, "merge");
	bool merges = merge && git_oid_fromstr(&other, merge) == 0 &&
	    git_odb_exists(chain->repo->objects, &other);
	const char *name = field_str(entry, "author");
	g_autofree char *author = name ? identity(name, "") : NULL;
	commit(chain, author ? author : DAEMON, field_str(entry, "date"),
	    field_str(entry, "message"), merges ? &other : NULL);
	return true;
}

/* Only now, since a later file may have pushed out a folder, or the reverse. */
static bool
look_up_files(CommitBuilder *chain, GError **err)
{
	GHashTableIter each;
	g_hash_table_iter_init(&each, chain->files);
	for (void *path, *file; g_hash_table_iter_next(&each, &path, &file);)
		if (!tree_get(chain->tree, path, file, err))
			return false;
	return true;
}

bool
commit_builder_publish(CommitBuilder *chain, const char *mark, GError **err)
{
	git_oid start = start_id(chain);
	return git_oid_equal(&start, &chain->tip) ||
	    (look_up_files(chain, err) && pack_write(chain->pack, chain->repo, err) &&
	        branch_move(
	            chain->repo, chain->start, &chain->tip, chain->files, mark, err));
}
