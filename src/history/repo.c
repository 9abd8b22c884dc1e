#include "history/repo.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/litter.h"

const char *const repo_untracked_folders[] = { "memory/private", "secrets", "spool",
	"work", NULL };

bool
fail_git(GError **err, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	g_autofree char *what = g_strdup_vprintf(format, args);
	va_end(args);

	const git_error *cause = git_error_last();
	return fail(err, EX_IOERR, "%s: %s", what, cause ? cause->message : "git failed");
}

/* Git's settings that make an index which libgit2 cannot read, and how to undo each. */
static const struct {
	const char *setting, *sign, *remedy;
} index_settings[] = {
	{ "core.splitIndex", "'link'",
	    "git config core.splitIndex false && git update-index --no-split-index" },
	{ "index.sparse", "'sdir'", "git sparse-checkout disable" },
	{ "index.skipHash", NULL,
	    "git config index.skipHash false && git update-index --force-write-index" },
	{ "feature.manyFiles", NULL,
	    "git config index.skipHash false && git update-index --force-write-index" },
};

bool
fail_index(Repo *repo, GError **err)
{
	g_autofree char *cause =
	    g_strdup(git_error_last() ? git_error_last()->message : "");
	g_autoptr(git_config) config = NULL;
	git_repository_config_snapshot(&config, repo->git);
	for (size_t i = 0; i < G_N_ELEMENTS(index_settings); i++) {
		const char *sign = index_settings[i].sign;
		int set = 0;
		if (config)
			git_config_get_bool(&set, config, index_settings[i].setting);
		if (set || (sign && strstr(cause, sign)))
			return fail(err, EX_CONFIG,
			    "git's setting %s makes an index that nightdesk cannot read; in the desk, run '%s'",
			    index_settings[i].setting, index_settings[i].remedy);
	}
	return fail(err, EX_IOERR,
	    "read .git/index: %s; in the desk, 'rm .git/index && git reset' makes a new one, and changes no file",
	    cause);
}

/* Start libgit2 once and never shut it down: it parses every CA certificate as it starts.
 */
static void *
start_library(G_GNUC_UNUSED void *data)
{
	git_libgit2_init();
	git_libgit2_opts(GIT_OPT_ENABLE_FSYNC_GITDIR, 1);
	git_libgit2_opts(GIT_OPT_ENABLE_STRICT_HASH_VERIFICATION, 0);
	git_libgit2_opts(GIT_OPT_SET_CACHE_MAX_SIZE, (ssize_t)(4 * MIB));
	/* By default whole packs are mapped, and stay in memory. */
	git_libgit2_opts(GIT_OPT_SET_MWINDOW_SIZE, 1 * MIB);
	git_libgit2_opts(GIT_OPT_SET_MWINDOW_MAPPED_LIMIT, 8 * MIB);
	return NULL;
}

static bool
make_repository(Repo *repo, GError **err)
{
	static const char *const settings[][2] = {
		{ "core.autocrlf", "false" },
		{ "core.fsync", "committed,index" },
		{ "core.splitIndex", "false" }, /* libgit2 can read neither */
		{ "index.skipHash", "false" },
		{ "receive.denyCurrentBranch", "refuse" },
	};
	git_repository_init_options options = {
		.version = GIT_REPOSITORY_INIT_OPTIONS_VERSION,
		.flags = GIT_REPOSITORY_INIT_MKDIR,
		.initial_head = BRANCH,
	};
	g_autoptr(git_config) config = NULL;
	if (git_repository_init_ext(&repo->git, repo->path, &options) < 0 ||
	    git_repository_config(&config, repo->git) < 0)
		return fail_git(err, "create a git repository in %s", repo->path);
	for (size_t i = 0; i < G_N_ELEMENTS(settings); i++)
		if (git_config_set_string(config, settings[i][0], settings[i][1]) < 0)
			return fail_git(err, "write .git/config");
	return true;
}

static bool
open_repository(Repo *repo, bool create, GError **err)
{
	if (repo->root < 0)
		return fail_errno(err, "open %s", repo->path);
	if (create && !file_exists(repo->root, ".git") && !make_repository(repo, err))
		return false;
	repo->dir = openat(repo->root, ".git", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (repo->dir < 0)
		return fail_errno(err, "open %s/.git", repo->path);

	g_autofree char *rules = repo_never_tracked();
	if ((!repo->git &&
	        git_repository_open_ext(
	            &repo->git, repo->path, GIT_REPOSITORY_OPEN_NO_SEARCH, NULL) < 0) ||
	    git_repository_odb(&repo->objects, repo->git) < 0 ||
	    git_ignore_add_rule(repo->git, rules) < 0)
		return fail_git(err, "open %s/.git", repo->path);
	return true;
}

Repo *
repo_open(const char *path, bool create, GError **err)
{
	static GOnce started = G_ONCE_INIT;
	g_once(&started, start_library, NULL);

	g_autoptr(Repo) repo = g_new(Repo, 1);
	*repo = (Repo){ .path = g_strdup(path), .dir = -1, .fence = -1 };
	repo->root = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	return open_repository(repo, create, err) ? g_steal_pointer(&repo) : NULL;
}

void
repo_free(Repo *repo)
{
	git_odb_free(repo->objects);
	git_repository_free(repo->git);
	close_fdp(&repo->dir);
	close_fdp(&repo->root);
	g_free(repo->path);
	g_free(repo);
}

static bool
holds_lease(const Repo *repo)
{
	return repo->fence < 0 || fdatasync(repo->fence) == 0;
}

/* The order of these steps ensures that a daemon which has lost the lease writes only to
 * an unlinked file. */
bool
repo_draft(Repo *repo, const char *path, const void *bytes, size_t size, GError **err)
{
	int flags = O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC;
	autoclose int fd = openat(repo->dir, path, flags, 0666);
	if (fd < 0 && errno == EEXIST && holds_lease(repo) &&
	    unlinkat(repo->dir, path, 0) == 0)
		fd = openat(repo->dir, path, flags, 0666);
	return (fd >= 0 && holds_lease(repo) && file_write_all(fd, bytes, size) &&
	           fsync(fd) == 0) ||
	    fail_errno(err, "write .git/%s", path);
}

bool
repo_tip(Repo *repo, git_commit **tip, GError **err)
{
	git_oid id;
	*tip = NULL;
	int status = git_reference_name_to_id(&id, repo->git, BRANCH_REF);
	return status == GIT_ENOTFOUND ||
	    (status == 0 && git_commit_lookup(tip, repo->git, &id) == 0) ||
	    fail_git(err, "read the branch " BRANCH);
}

git_oid
repo_id_at(const git_commit *commit, const char *path)
{
	g_autoptr(git_tree) tree = NULL;
	g_autoptr(git_tree_entry) entry = NULL;
	if (!commit || git_commit_tree(&tree, commit) < 0 ||
	    git_tree_entry_bypath(&entry, tree, path) < 0)
		return (git_oid){ 0 };
	return *git_tree_entry_id(entry);
}

GBytes *
repo_read(Repo *repo, const git_oid *id, GError **err)
{
	git_odb_object *object = NULL;
	if (git_odb_read(&object, repo->objects, id) < 0) {
		fail_git(err, "read a git object");
		return NULL;
	}
	return g_bytes_new_with_free_func(git_odb_object_data(object),
	    git_odb_object_size(object), (GDestroyNotify)git_odb_object_free, object);
}

git_oid
repo_blob_id(GBytes *bytes)
{
	git_oid id = { 0 };
	if (bytes)
		git_odb_hash(&id, g_bytes_get_data(bytes, NULL) ?: "",
		    g_bytes_get_size(bytes), GIT_OBJECT_BLOB);
	return id;
}

bool
repo_is_ours(const git_commit *commit)
{
	return g_str_equal(git_commit_committer(commit)->email, DAEMON_EMAIL) ||
	    g_str_equal(git_commit_author(commit)->email, DAEMON_EMAIL);
}

bool
repo_never_tracks(const char *path)
{
	for (const char *const *folder = repo_untracked_folders; *folder; folder++)
		if (path_within(path, *folder))
			return true;
	return false;
}

char *
repo_never_tracked(void)
{
	GString *rules = g_string_new(NULL);
	for (const char *const *folder = repo_untracked_folders; *folder; folder++)
		g_string_append_printf(rules, "/%s\n", *folder);
	return g_string_free(rules, FALSE);
}

static bool
is_in_other_repository(Repo *repo, const char *path)
{
	for (const char *end = strchr(path, '/'); end; end = strchr(end + 1, '/')) {
		g_autofree char *git =
		    g_strdup_printf("%.*s/.git", (int)(end - path), path);
		if (file_exists(repo->root, git))
			return true;
	}
	return false;
}

bool
repo_would_add(Repo *repo, const char *path)
{
	/* Only an index can say which names git refuses, such as "git~1". */
	g_autoptr(git_index) trial = NULL;
	git_index_entry entry = {
		.path = path, .mode = GIT_FILEMODE_BLOB, .id = { { 1 } }
	};
	int ignored = 0;
	return !litter_is_in(path) && git_index_new(&trial) == 0 &&
	    git_index_add(trial, &entry) == 0 &&
	    git_ignore_path_is_ignored(&ignored, repo->git, path) == 0 && !ignored &&
	    !is_in_other_repository(repo, path);
}

bool
repo_is_request(const char *path)
{
	static const char *const folders[] = { PENDING_FOLDER, APPROVED_FOLDER,
		REJECTED_FOLDER };
	for (size_t i = 0; i < G_N_ELEMENTS(folders); i++)
		if (g_str_has_prefix(path, folders[i]))
			return path[strlen(folders[i])] != '.';
	return false;
}

guint
repo_id_hash(const void *id)
{
	guint hash = 0;
	memcpy(&hash, id, sizeof hash);
	return hash;
}

gboolean
repo_id_equal(const void *a, const void *b)
{
	return git_oid_equal(a, b);
}
