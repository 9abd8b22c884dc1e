#include "history/log_index.h"

#include "base/file.h"
#include "base/layout.h"
#include "history/commit_info.h"

#define LOG_INDEX_FILE CACHE_DIR "/trail"

/* Fewer commits than this are read in about the time that it takes to save them. */
#define WORTH_SAVING 1000

/* A step's mark. Any greater one is a hash of a thread's name. */
enum {
	MARK_FORK,
	MARK_EDIT
};

/* The file is an array of these, latest first. Its first commit counts as an edit. */
typedef struct {
	git_oid commit;
	guint32 mark;
} Step;

/* Returns false to stop. */
typedef bool StepVisitor(const Step *step, void *data);

static guint32
mark_of(const char *thread)
{
	return MAX(g_str_hash(thread), MARK_EDIT + 1);
}

static void
add_steps(GArray *steps, const git_commit *commit)
{
	git_oid id = *git_commit_id(commit);
	g_autoptr(git_commit) parent = NULL;
	if (git_commit_parentcount(commit) != 1 ||
	    git_commit_parent(&parent, commit, 0) < 0)
		g_array_append_vals(steps, &(Step){ id, MARK_FORK }, 1);
	else if (!steps->len ||
	    !git_oid_equal(git_commit_tree_id(commit), git_commit_tree_id(parent)))
		g_array_append_vals(steps, &(Step){ id, MARK_EDIT }, 1);
	g_auto(GStrv) threads = commit_info_threads(commit);
	for (char **thread = threads; *thread; thread++)
		g_array_append_vals(steps, &(Step){ id, mark_of(*thread) }, 1);
}

static void
walk(Repo *repo, git_commit *tip, StepVisitor *visit, void *data)
{
	g_autoptr(GBytes) file =
	    file_read_beneath(repo->root, LOG_INDEX_FILE, 1024 * MIB, NULL);
	size_t known = file ? g_bytes_get_size(file) / sizeof(Step) : 0;
	const Step *saved = known ? g_bytes_get_data(file, NULL) : NULL;

	g_autoptr(GArray) steps = g_array_new(FALSE, FALSE, sizeof(Step));
	g_autoptr(git_commit) commit = NULL;
	guint read = 0, visited = 0;
	bool going = true;
	for (git_commit_dup(&commit, tip); commit && going; read++) {
		if (saved && git_oid_equal(git_commit_id(commit), &saved->commit)) {
			g_array_append_vals(steps, saved, known);
			g_clear_pointer(&commit, git_commit_free);
		} else {
			add_steps(steps, commit);
			commit_info_step_back(&commit);
		}
		while (going && visited < steps->len)
			going = visit(&g_array_index(steps, Step, visited++), data);
	}
	if (!commit && read >= WORTH_SAVING)
		file_deliver(repo->root, CACHE_DIR, LOG_INDEX_FILE, steps->data,
		    steps->len * sizeof(Step), NULL);
}

typedef struct {
	Repo *repo;
	const char *thread;
	guint32 mark;
	guint limit, count;
	CommitVisitor *visit;
	void *data;
	git_oid last; /* a commit comes twice if a person has squashed two runs into it */
} ThreadQuery;

static bool
take_if_in_thread(const Step *step, void *data)
{
	ThreadQuery *query = data;
	g_autoptr(git_commit) commit = NULL;
	if (step->mark != query->mark || git_oid_equal(&query->last, &step->commit) ||
	    git_commit_lookup(&commit, query->repo->git, &step->commit) < 0)
		return true;
	query->last = step->commit;
	g_auto(GStrv) threads = commit_info_threads(commit);
	if (!g_strv_contains((const char **)threads, query->thread))
		return true;
	query->visit(commit, query->data);
	return ++query->count != query->limit;
}

void
log_index_visit(Repo *repo, git_commit *tip, const char *thread, guint limit,
    CommitVisitor *visit, void *data)
{
	if (tip && thread) {
		walk(repo, tip, take_if_in_thread,
		    &(ThreadQuery){ .repo = repo,
		        .thread = thread,
		        .mark = mark_of(thread),
		        .limit = limit,
		        .visit = visit,
		        .data = data });
	} else if (tip) {
		g_autoptr(git_commit) commit = NULL;
		git_commit_dup(&commit, tip);
		for (guint count = 0; commit && (!limit || count < limit); count++) {
			visit(commit, data);
			commit_info_step_back(&commit);
		}
	}
}

static void
collect(git_commit *commit, void *commits)
{
	git_commit_dup(&commit, commit);
	g_ptr_array_add(commits, commit);
}

GPtrArray *
log_index_of(Repo *repo, git_commit *tip, const char *thread, guint limit)
{
	GPtrArray *found =
	    g_ptr_array_new_with_free_func((GDestroyNotify)git_commit_free);
	log_index_visit(repo, tip, thread, limit, collect, found);
	return found;
}

typedef struct {
	GString *grafts;
	Step later;
} Grafting;

static bool
graft(const Step *step, void *data)
{
	Grafting *grafting = data;
	if (step->mark > MARK_EDIT)
		return true;
	if (grafting->later.mark == MARK_EDIT) {
		g_string_append(
		    grafting->grafts, git_oid_tostr_s(&grafting->later.commit));
		g_string_append_printf(
		    grafting->grafts, " %s\n", git_oid_tostr_s(&step->commit));
	}
	grafting->later = *step;
	return true;
}

char *
log_index_shortcuts(Repo *repo, git_commit *tip)
{
	Grafting grafting = { .grafts = g_string_new(NULL), .later.mark = MARK_FORK };
	walk(repo, tip, graft, &grafting);
	return g_string_free(grafting.grafts, FALSE);
}
