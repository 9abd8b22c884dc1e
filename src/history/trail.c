#include "history/trail.h"

#include "base/file.h"
#include "base/layout.h"
#include "history/deed.h"

#define TRAIL_FILE CACHE_DIR "/trail"

/* Fewer commits than this are read in about the time that it takes to save them. */
#define WORTH_SAVING 1000

/* The file is an array of these, latest first. The first only says where it starts. */
typedef struct {
	git_oid commit;
	guint32 thread;
} Step;

typedef struct {
	Repo *repo;
	const char *thread;
	guint limit;
	GPtrArray *found;
} Search;

static bool
wants_more(const Search *search)
{
	return !search->limit || search->found->len < search->limit;
}

/* A commit may come twice in a row, if a person has squashed two runs into it. */
static void
consider(Search *search, const git_oid *id)
{
	GPtrArray *found = search->found;
	g_autoptr(git_commit) commit = NULL;
	if ((found->len &&
	        git_oid_equal(git_commit_id(found->pdata[found->len - 1]), id)) ||
	    git_commit_lookup(&commit, search->repo->git, id) < 0)
		return;
	g_auto(GStrv) threads = deed_threads(commit);
	if (g_strv_contains((const char **)threads, search->thread))
		g_ptr_array_add(found, g_steal_pointer(&commit));
}

static void
follow(Search *search, const GArray *steps, guint from)
{
	guint32 wanted = g_str_hash(search->thread);
	for (guint i = from; i < steps->len && wants_more(search); i++)
		if (g_array_index(steps, Step, i).thread == wanted)
			consider(search, &g_array_index(steps, Step, i).commit);
}

static void
add_steps(GArray *steps, const git_commit *commit)
{
	g_auto(GStrv) threads = deed_threads(commit);
	for (char **thread = threads; *thread; thread++)
		g_array_append_vals(
		    steps, &(Step){ *git_commit_id(commit), g_str_hash(*thread) }, 1);
}

static void
find_all(Search *search, git_commit *tip)
{
	g_autoptr(git_commit) commit = NULL;
	for (git_commit_dup(&commit, tip); commit && wants_more(search);
	     deed_step_back(&commit)) {
		git_commit *kept = NULL;
		git_commit_dup(&kept, commit);
		g_ptr_array_add(search->found, kept);
	}
}

static void
find_thread(Search *search, git_commit *tip)
{
	Repo *repo = search->repo;
	g_autoptr(GBytes) file =
	    file_read_beneath(repo->root, TRAIL_FILE, 1024 * MIB, NULL);
	size_t known = file ? g_bytes_get_size(file) / sizeof(Step) : 0;
	const Step *saved = known ? g_bytes_get_data(file, NULL) : NULL;

	g_autoptr(GArray) steps = g_array_new(FALSE, FALSE, sizeof(Step));
	g_array_append_vals(steps, &(Step){ *git_commit_id(tip), 0 }, 1);
	g_autoptr(git_commit) commit = NULL;
	git_commit_dup(&commit, tip);
	guint read = 0;
	for (; commit && wants_more(search); deed_step_back(&commit), read++) {
		guint from = steps->len;
		if (saved && git_oid_equal(git_commit_id(commit), &saved->commit)) {
			g_array_append_vals(steps, saved + 1, known - 1);
			g_clear_pointer(&commit, git_commit_free);
		} else {
			add_steps(steps, commit);
		}
		follow(search, steps, from);
	}
	if (!commit && read >= WORTH_SAVING)
		file_deliver(repo->root, CACHE_DIR, TRAIL_FILE, steps->data,
		    steps->len * sizeof(Step), NULL);
}

GPtrArray *
trail_of(Repo *repo, git_commit *tip, const char *thread, guint limit)
{
	Search search = { repo, thread, limit,
		g_ptr_array_new_with_free_func((GDestroyNotify)git_commit_free) };
	if (tip)
		(thread ? find_thread : find_all)(&search, tip);
	return search.found;
}
