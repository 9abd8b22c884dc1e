#include "history/commit_builder.h"

#include "base/layout.h"
#include "base/text.h"
#include "history/branch.h"

#define DAEMON DAEMON_NAME " <" DAEMON_EMAIL ">"

static git_oid
start_id(const CommitBuilder *builder)
{
	return builder->start ? *git_commit_id(builder->start) : (git_oid){ 0 };
}

CommitBuilder *
commit_builder_new(Repo *repo, GError **err)
{
	git_commit *start = NULL;
	if (!repo_tip(repo, &start, err))
		return NULL;
	CommitBuilder *builder = g_new(CommitBuilder, 1);
	*builder = (CommitBuilder){
		.repo = repo,
		.start = start,
		.tree = tree_open(repo, start),
		.pack = pack_new(),
		.files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
		.overtaken = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
	};
	builder->tip = start_id(builder);
	return builder;
}

void
commit_builder_free(CommitBuilder *builder)
{
	git_commit_free(builder->start);
	tree_free(builder->tree);
	pack_free(builder->pack);
	g_hash_table_unref(builder->files);
	g_hash_table_unref(builder->overtaken);
	g_free(builder);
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
commit(CommitBuilder *builder, const char *author, const char *date, const char *message,
    const git_oid *merge)
{
	git_oid tree = tree_write(builder->tree, builder->pack);
	GString *out = g_string_sized_new(511);
	append_id(out, "tree ", &tree);
	if (!git_oid_is_zero(&builder->tip))
		append_id(out, "parent ", &builder->tip);
	if (merge)
		append_id(out, "parent ", merge);
	g_string_append_printf(out, "author %s %s\ncommitter " DAEMON " %s\n\n%s", author,
	    date, date, message);
	g_autoptr(GBytes) content = g_string_free_to_bytes(out);
	builder->tip = pack_add(builder->pack, GIT_OBJECT_COMMIT, content, NULL);
}

static bool
set_file(CommitBuilder *builder, const char *path, GBytes *content, git_filemode_t mode,
    GError **err)
{
	TreeFile file = { 0 };
	if (content)
		file =
		    (TreeFile){ pack_add(builder->pack, GIT_OBJECT_BLOB, content, path),
			    mode };
	g_hash_table_insert(builder->files, g_strdup(path), g_new0(TreeFile, 1));
	return tree_set(builder->tree, path, &file, err);
}

static char *
identity(const char *name, const char *email)
{
	g_autofree char *line = g_strstrip(g_strdelimit(text_line(name, 200), "<>", ' '));
	return g_strdup_printf("%s <%s>", *line ? line : "someone", email);
}

static void
commit_as_person(CommitBuilder *builder, const char *verb, const char *path, guint count,
    const char *date)
{
	g_autoptr(git_signature) user = NULL;
	git_signature_default(&user, builder->repo->git);
	g_autofree char *author =
	    identity(user ? user->name : "owner", user ? user->email : "");
	g_autofree char *subject = count == 1 ? g_strdup_printf("%s %s", verb, path)
	                                      : g_strdup_printf("Edit %u files", count);
	g_autofree char *message = entry_message(subject, NULL, NULL);
	commit(builder, author, date, message, NULL);
}

static const char *
verb_for(const TreeFile *known, const GBytes *content)
{
	return !content ? "Remove" : known->mode ? "Edit" : "Add";
}

bool
commit_builder_add_edits(
    CommitBuilder *builder, GPtrArray *edits, const char *date, GError **err)
{
	const char *verb = NULL, *path = NULL;
	guint count = 0;
	for (guint i = 0; i < edits->len; i++) {
		const FileEdit *edit = edits->pdata[i];
		TreeFile known;
		if (!tree_get(builder->tree, edit->path, &known, err))
			return false;
		if (known.mode && !git_oid_equal(&known.id, &edit->before))
			continue;
		if (!known.mode && edit->content && !git_oid_is_zero(&edit->before))
			continue;
		if (!set_file(builder, edit->path, edit->content, edit->mode, err))
			return false;
		verb = verb_for(&known, edit->content);
		path = edit->path;
		count++;
	}
	if (count)
		commit_as_person(builder, verb, path, count, date);
	return true;
}

/*
 * While a change waited, a person may have committed it with `git commit -a`,
 * perhaps with more on top. To replay it then would undo their work for a while.
 */
static bool
is_overtaken(CommitBuilder *builder, const Change *change, const git_oid *before,
    const TreeFile *known)
{
	Repo *repo = builder->repo;
	if (change->before && !git_odb_exists(repo->objects, before))
		return false;
	g_autoptr(FileEdit) now = edit_read(repo, change->path);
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
is_wanted(CommitBuilder *builder, const Change *change, const TreeFile *known)
{
	if (!known->mode && !repo_would_add(builder->repo, change->path))
		return false;
	git_oid before = repo_blob_id(change->before);
	if (!follows(change, known) && is_overtaken(builder, change, &before, known))
		g_hash_table_add(builder->overtaken, g_strdup(change->path));
	return change->blind || !g_hash_table_contains(builder->overtaken, change->path);
}

/* Keeps the mode that git has, as the store keeps the file's. */
static bool
set_content(CommitBuilder *builder, const char *path, GBytes *content, GError **err)
{
	TreeFile known;
	return tree_get(builder->tree, path, &known, err) &&
	    set_file(builder, path, content,
	        known.mode == GIT_FILEMODE_BLOB_EXECUTABLE ||
	                (!known.mode && layout_is_program(path))
	            ? GIT_FILEMODE_BLOB_EXECUTABLE
	            : GIT_FILEMODE_BLOB,
	        err);
}

/* Commits the person's versions that the changes start from. Returns those to make. */
static GPtrArray *
commit_starting_points(CommitBuilder *builder, const json_t *entry, GError **err)
{
	g_autoptr(GPtrArray) wanted =
	    g_ptr_array_new_with_free_func((GDestroyNotify)change_free);
	const json_t *changes = json_object_get(entry, "changes");
	const char *verb = NULL, *path = NULL;
	guint count = 0;
	for (size_t i = 0; i < json_array_size(changes); i++) {
		g_autoptr(Change) change = change_from_json(json_array_get(changes, i));
		TreeFile known;
		if (!tree_get(builder->tree, change->path, &known, err))
			return NULL;
		if (!is_wanted(builder, change, &known))
			continue;
		if (!follows(change, &known)) {
			if (!set_content(builder, change->path, change->before, err))
				return NULL;
			verb = verb_for(&known, change->before);
			path = change->path;
			count++;
		}
		g_ptr_array_add(wanted, g_steal_pointer(&change));
	}
	if (count)
		commit_as_person(builder, verb, path, count, field_str(entry, "date"));
	return g_steal_pointer(&wanted);
}

bool
commit_builder_add_entry(CommitBuilder *builder, const json_t *entry, GError **err)
{
	g_autoptr(GPtrArray) changes = commit_starting_points(builder, entry, err);
	if (!changes)
		return false;
	for (guint i = 0; i < changes->len; i++) {
		const Change *change = changes->pdata[i];
		if (!set_content(builder, change->path, change->after, err))
			return false;
	}

	/* A branch that was pushed may have been deleted and pruned since. */
	git_oid other;
	const char *merge = field_str(entry, "merge");
	bool merges = merge && git_oid_fromstr(&other, merge) == 0 &&
	    git_odb_exists(builder->repo->objects, &other);
	const char *name = field_str(entry, "author");
	g_autofree char *author = name ? identity(name, "") : NULL;
	commit(builder, author ? author : DAEMON, field_str(entry, "date"),
	    field_str(entry, "message"), merges ? &other : NULL);
	return true;
}

/* Look the files up last, since a later file may have replaced a folder, or the reverse.
 */
static bool
look_up_files(CommitBuilder *builder, GError **err)
{
	GHashTableIter each;
	g_hash_table_iter_init(&each, builder->files);
	for (void *path, *file; g_hash_table_iter_next(&each, &path, &file);)
		if (!tree_get(builder->tree, path, file, err))
			return false;
	return true;
}

bool
commit_builder_publish(CommitBuilder *builder, const char *mark, GError **err)
{
	git_oid start = start_id(builder);
	return git_oid_equal(&start, &builder->tip) ||
	    (look_up_files(builder, err) &&
	        pack_write(builder->pack, builder->repo, err) &&
	        branch_move(builder->repo, builder->start, &builder->tip, builder->files,
	            mark, err));
}
