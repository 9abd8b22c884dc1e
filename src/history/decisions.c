#include "history/decisions.h"

#include <string.h>

#include "base/error.h"
#include "base/file.h"
#include "history/branch.h"

#define FILE_LIMIT (4 * MIB)

/* The daemon acts on a move at once, so its commit is never far back. */
#define LOOK_BACK 2000
#define PUSH_LIMIT 1000

void
decision_free(GitDecision *decision)
{
	g_free(decision->request);
	g_bytes_unref(decision->file);
	g_free(decision->commit);
	g_free(decision->name);
	g_free(decision->email);
	g_bytes_unref(decision->signature);
	g_bytes_unref(decision->payload);
	g_free(decision);
}

static git_oid
request_id_at(const git_commit *commit, const char *folder, const char *request)
{
	g_autofree char *path = g_strconcat(folder, request, ".md", NULL);
	return repo_id_at(commit, path);
}

static bool
is_pending(const git_commit *commit, const char *request)
{
	git_oid id = request_id_at(commit, PENDING_FOLDER, request);
	return !git_oid_is_zero(&id);
}

/* A copy, which unlike libgit2's own may outlive the repository. */
static GBytes *
copy_bytes(const void *data, size_t size)
{
	return g_string_free_to_bytes(g_string_new_len(data, (gssize)size));
}

static GBytes *
read_request(Repo *repo, const git_oid *id)
{
	size_t size = 0;
	git_object_t type = GIT_OBJECT_INVALID;
	if (git_odb_read_header(&size, &type, repo->objects, id) < 0 ||
	    type != GIT_OBJECT_BLOB || size > FILE_LIMIT)
		return NULL;
	g_autoptr(GBytes) file = repo_read(repo, id, NULL);
	return file ? copy_bytes(g_bytes_get_data(file, NULL), size) : NULL;
}

static void
read_signature(Repo *repo, git_oid commit, GitDecision *decision)
{
	g_auto(git_buf) signature = GIT_BUF_INIT;
	g_auto(git_buf) payload = GIT_BUF_INIT;
	if (git_commit_extract_signature(
	        &signature, &payload, repo->git, &commit, NULL) == 0) {
		decision->signature = copy_bytes(signature.ptr, signature.size);
		decision->payload = copy_bytes(payload.ptr, payload.size);
	}
}

/* For a commit that no longer has the request in pending/, as its parent had. */
static GitDecision *
read_decision(
    Repo *repo, const git_commit *commit, const git_commit *parent, const char *request)
{
	git_oid id = request_id_at(commit, REJECTED_FOLDER, request);
	bool approved = git_oid_is_zero(&id);
	if (approved)
		id = request_id_at(commit, APPROVED_FOLDER, request);
	if (git_oid_is_zero(&id)) {
		approved = false;
		id = request_id_at(parent, PENDING_FOLDER, request);
	}
	GBytes *file = read_request(repo, &id);
	if (!file)
		return NULL;

	GitDecision *decision = g_new(GitDecision, 1);
	*decision = (GitDecision){
		.request = g_strdup(request),
		.approved = approved,
		.file = file,
		.commit = g_strdup(git_oid_tostr_s(git_commit_id(commit))),
		.name = g_utf8_make_valid(git_commit_committer(commit)->name, -1),
		.email = g_utf8_make_valid(git_commit_committer(commit)->email, -1),
	};
	read_signature(repo, *git_commit_id(commit), decision);
	return decision;
}

GitDecision *
decision_find(Repo *repo, const char *request)
{
	g_autoptr(git_commit) commit = NULL;
	if (!repo_tip(repo, &commit, NULL) || !commit || is_pending(commit, request))
		return NULL;
	for (int steps = 0; steps < LOOK_BACK; steps++) {
		g_autoptr(git_commit) parent = NULL;
		if (git_commit_parent(&parent, commit, 0) < 0)
			return NULL;
		if (is_pending(parent, request))
			return repo_is_ours(commit)
			    ? NULL
			    : read_decision(repo, commit, parent, request);
		git_commit_free(commit);
		commit = g_steal_pointer(&parent);
	}
	return NULL;
}

bool
decision_is_staged(Repo *repo, const char *request)
{
	g_autofree char *path = g_strconcat(PENDING_FOLDER, request, ".md", NULL);
	g_autoptr(git_index) index = NULL;
	g_autoptr(git_commit) tip = NULL;
	return repo_tip(repo, &tip, NULL) && is_pending(tip, request) &&
	    !branch_index_is_clean(repo, tip) &&
	    git_repository_index(&index, repo->git) == 0 &&
	    !git_index_get_bypath(index, path, 0);
}

static void
read_decisions(Repo *repo, const git_commit *commit, GPtrArray *decisions)
{
	g_autoptr(git_commit) parent = NULL;
	g_autoptr(git_tree) pending = NULL;
	if (git_commit_parentcount(commit) != 1 ||
	    git_commit_parent(&parent, commit, 0) < 0)
		return;
	git_oid folder = repo_id_at(parent, PENDING_FOLDER);
	if (git_tree_lookup(&pending, repo->git, &folder) < 0)
		return;

	for (size_t i = 0; i < git_tree_entrycount(pending); i++) {
		const char *name =
		    git_tree_entry_name(git_tree_entry_byindex(pending, i));
		if (!g_str_has_suffix(name, ".md") || !g_utf8_validate(name, -1, NULL))
			continue;
		g_autofree char *request = g_strndup(name, strlen(name) - strlen(".md"));
		GitDecision *decision = is_pending(commit, request)
		    ? NULL
		    : read_decision(repo, commit, parent, request);
		if (decision)
			g_ptr_array_add(decisions, decision);
	}
}

static void
push_free(void *data)
{
	Push *push = data;
	g_free(push->branch);
	g_free(push->tip);
	g_ptr_array_unref(push->decisions);
	g_free(push);
}

static bool
read_push(Repo *repo, Push *push, const git_oid *tip, GHashTable *seen, GError **err)
{
	g_autoptr(git_revwalk) walk = NULL;
	if (git_revwalk_new(&walk, repo->git) < 0 ||
	    git_revwalk_sorting(walk, GIT_SORT_TOPOLOGICAL | GIT_SORT_REVERSE) < 0 ||
	    git_revwalk_push(walk, tip) < 0 || git_revwalk_hide_ref(walk, BRANCH_REF) < 0)
		return fail_git(err, "read %s", push->branch);

	/* Its merge may still be in the backlog; or it is gone, and hiding it fails. */
	git_oid id;
	const char *earlier = g_hash_table_lookup(seen, push->branch);
	if (earlier && git_oid_fromstr(&id, earlier) == 0)
		git_revwalk_hide(walk, &id);

	guint count = 0;
	for (; git_revwalk_next(&id, walk) == 0; count++) {
		g_autoptr(git_commit) commit = NULL;
		if (git_commit_lookup(&commit, repo->git, &id) < 0)
			return fail_git(err, "read %s", push->branch);
		push->foreign |= repo_is_ours(commit) || count >= PUSH_LIMIT;
		if (!push->foreign)
			read_decisions(repo, commit, push->decisions);
	}
	push->merged = count == 0;
	return true;
}

typedef struct {
	Repo *repo;
	GHashTable *seen;
	GPtrArray *pushes;
	GError **err;
} PushScan;

static int
scan_branch(const char *ref, void *data)
{
	PushScan *scan = data;
	const char *branch = ref + strlen("refs/heads/");
	git_oid tip;
	if (!g_utf8_validate(ref, -1, NULL) ||
	    git_reference_name_to_id(&tip, scan->repo->git, ref) < 0 ||
	    g_strcmp0(g_hash_table_lookup(scan->seen, branch), git_oid_tostr_s(&tip)) ==
	        0)
		return 0;

	Push *push = g_new(Push, 1);
	*push = (Push){
		.branch = g_strdup(branch),
		.tip = g_strdup(git_oid_tostr_s(&tip)),
		.decisions =
		    g_ptr_array_new_with_free_func((GDestroyNotify)decision_free),
	};
	g_ptr_array_add(scan->pushes, push);
	return !read_push(scan->repo, push, &tip, scan->seen, scan->err);
}

GPtrArray *
decision_pushes(Repo *repo, GHashTable *seen, GError **err)
{
	g_autoptr(GPtrArray) pushes = g_ptr_array_new_with_free_func(push_free);
	int status = git_reference_foreach_glob(repo->git, "refs/heads/decide/*",
	    scan_branch, &(PushScan){ repo, seen, pushes, err });
	if (status < 0)
		fail_git(err, "list the branches under decide/");
	return status == 0 ? g_steal_pointer(&pushes) : NULL;
}
