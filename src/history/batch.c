#include "history/batch.h"

#include "history/branch.h"
#include "history/commit_builder.h"

Batch *
batch_new(const char *path)
{
	Batch *batch = g_new(Batch, 1);
	*batch = (Batch){
		.path = g_strdup(path),
		.fence = -1,
		.edits = g_ptr_array_new_with_free_func((GDestroyNotify)edit_free),
		.keys = g_ptr_array_new_with_free_func(g_free),
		.entries = g_ptr_array_new_with_free_func(g_free),
		.suspects = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
	};
	return batch;
}

void
batch_free(Batch *batch)
{
	g_free(batch->path);
	g_free(batch->date);
	g_ptr_array_unref(batch->edits);
	g_ptr_array_unref(batch->keys);
	g_ptr_array_unref(batch->entries);
	g_hash_table_unref(batch->suspects);
	g_clear_pointer(&batch->found, g_ptr_array_unref);
	g_clear_error(&batch->error);
	g_free(batch);
}

/* The store lets a person's edit win over a change, so each changed file may have one. */
static void
suspect_changes(Batch *batch, const json_t *entry)
{
	const json_t *changes = json_object_get(entry, "changes");
	for (size_t i = 0; i < json_array_size(changes); i++)
		g_hash_table_add(batch->suspects,
		    g_uri_unescape_string(
		        field_str(json_array_get(changes, i), "path"), NULL));
}

/*
 * An edit that `git stash` has taken since it was found must not be committed: the pop
 * would find nothing to apply. After this, the index shows that git has been at work.
 */
static void
drop_outdated_edits(Batch *batch, Repo *repo)
{
	for (guint i = batch->edits->len; i-- > 0;) {
		const FileEdit *edit = batch->edits->pdata[i];
		g_autoptr(FileEdit) now = edit_read(repo, edit->path);
		if (now && now->mode == edit->mode &&
		    (!now->mode ||
		        (now->content && g_bytes_equal(now->content, edit->content))))
			continue;
		g_hash_table_add(batch->suspects, g_strdup(edit->path));
		g_ptr_array_remove_index_fast(batch->edits, i);
	}
}

static bool
commit_all(Batch *batch, CommitBuilder *builder, GError **err)
{
	drop_outdated_edits(batch, builder->repo);
	if (!commit_builder_add_edits(builder, batch->edits, batch->date, err))
		return false;
	guint count = 0;
	for (; count < batch->entries->len && pack_size(builder->pack) < PACK_LIMIT;
	     count++) {
		const char *text = batch->entries->pdata[count];
		g_autoptr(json_t) entry = json_from_text(text, strlen(text), err);
		if (!entry || !commit_builder_add_entry(builder, entry, err))
			return false;
		suspect_changes(batch, entry);
	}
	if (!commit_builder_publish(
	        builder, count ? batch->keys->pdata[count - 1] : "", err))
		return false;
	batch->done = count;
	return true;
}

static bool
look_for_edits(Batch *batch, CommitBuilder *builder, GError **err)
{
	if (batch->suspect_all) {
		g_autoptr(git_index) index = branch_index(builder->repo, err);
		if (!index || !edits_suspect(builder->repo, index, batch->suspects, err))
			return false;
		batch->suspect_all = false;
	}
	batch->found = edits_find(builder->repo, builder->tree, batch->suspects, err);
	return batch->found;
}

static bool
run(Batch *batch, GError **err)
{
	g_autoptr(Repo) repo = repo_open(batch->path, true, err);
	g_autofree char *mark = NULL;
	if (!repo)
		return false;
	repo->fence = batch->fence;
	if (!branch_recover(repo, &mark, err))
		return false;

	/* Entries up to the mark are in git. Have them dropped before another move
	 * overwrites it. */
	guint last = 0;
	if (mark &&
	    g_ptr_array_find_with_equal_func(batch->keys, mark, g_str_equal, &last)) {
		batch->done = last + 1;
		return true;
	}

	g_autoptr(CommitBuilder) builder = commit_builder_new(repo, err);
	bool touched = false;
	if (!builder || !branch_check(repo, builder->start, &touched, err))
		return false;
	batch->suspect_all |= touched;
	return commit_all(batch, builder, err) &&
	    (batch->partial || batch->done < batch->entries->len ||
	        look_for_edits(batch, builder, err));
}

void
batch_run(Batch *batch)
{
	run(batch, &batch->error);
}
