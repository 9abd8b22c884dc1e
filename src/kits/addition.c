#include "kits/addition.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/keys.h"
#include "base/layout.h"
#include "base/lines.h"
#include "base/text.h"
#include "history/branch.h"
#include "history/git_exec.h"
#include "history/repo.h"

#define DRAFT_DIR INBOX_DIR "/tmp"
#define LARGEST_FILE (32 * MIB)

/* The daemon holds git's index for some milliseconds at a time. */
#define GIT_TRIES 20
#define GIT_PAUSE (50 * G_TIME_SPAN_MILLISECOND)

typedef struct {
	char *path;
	GBytes *bytes;
	GBytes *before; /* NULL for a new file */
	bool executable;
} AddedFile;

static void
added_file_free(void *data)
{
	AddedFile *file = data;
	g_free(file->path);
	g_bytes_unref(file->bytes);
	g_bytes_unref(file->before);
	g_free(file);
}

Addition *
addition_new(const char *desk, int root)
{
	Addition addition = { desk, root, secrets_load(root),
		g_ptr_array_new_with_free_func(added_file_free),
		g_hash_table_new(g_str_hash, g_str_equal), json_array() };
	return g_memdup2(&addition, sizeof addition);
}

void
addition_free(Addition *addition)
{
	secrets_free(addition->secrets);
	g_hash_table_unref(addition->by_path);
	g_ptr_array_unref(addition->files);
	json_decref(addition->left_out);
	g_free(addition);
}

bool
addition_has(const Addition *addition, const char *path)
{
	return g_hash_table_contains(addition->by_path, path) ||
	    faccessat(addition->root, path, F_OK, AT_SYMLINK_NOFOLLOW) == 0;
}

static GBytes *
read_bytes(const Addition *addition, const char *path, GError **err)
{
	const AddedFile *file = g_hash_table_lookup(addition->by_path, path);
	return file ? g_bytes_ref(file->bytes)
	            : file_read(addition->root, path, LARGEST_FILE, err);
}

static AddedFile *
add_file(Addition *addition, const char *path)
{
	AddedFile *file = g_new0(AddedFile, 1);
	file->path = g_strdup(path);
	g_ptr_array_add(addition->files, file);
	g_hash_table_insert(addition->by_path, file->path, file);
	return file;
}

bool
addition_put(Addition *addition, const char *path, GBytes *bytes, bool executable)
{
	if (addition_has(addition, path)) {
		g_autoptr(GBytes) there = read_bytes(addition, path, NULL);
		if (!there || !g_bytes_equal(there, bytes))
			addition_leave_out(addition, "%s: the desk has its own", path);
		return false;
	}
	if (keys_find_in(bytes) || secrets_find_in(addition->secrets, bytes)) {
		addition_leave_out(addition, "%s: it holds a credential", path);
		return false;
	}
	AddedFile *file = add_file(addition, path);
	file->bytes = g_bytes_ref(bytes);
	file->executable = executable;
	return true;
}

bool
addition_put_text(Addition *addition, const char *path, const char *text)
{
	g_autoptr(GBytes) bytes = bytes_take_text(g_strdup(text));
	return addition_put(addition, path, bytes, false);
}

char *
addition_read(const Addition *addition, const char *path, GError **err)
{
	if (!addition_has(addition, path))
		return g_strdup("");
	g_autoptr(GBytes) bytes = read_bytes(addition, path, err);
	return bytes ? text_decode_strict(bytes, path, err) : NULL;
}

void
addition_edit(Addition *addition, const char *path, const char *text)
{
	AddedFile *file = g_hash_table_lookup(addition->by_path, path);
	if (!file) {
		g_autoptr(GBytes) before = read_bytes(addition, path, NULL);
		file = add_file(addition, path);
		file->before = g_steal_pointer(&before);
	}
	const char *before = file->before ? g_bytes_get_data(file->before, NULL) : "";
	g_autofree char *matched = lines_match_ends(before, text);
	g_bytes_unref(file->bytes);
	file->bytes = bytes_take_text(
	    g_strconcat(g_str_has_prefix(before, BOM) ? BOM : "", matched, NULL));
}

void
addition_leave_out(Addition *addition, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	g_autofree char *words = g_strdup_vprintf(format, args);
	va_end(args);
	g_autofree char *valid = g_utf8_make_valid(words, -1);
	g_autofree char *redacted = keys_redact(valid);
	g_autofree char *line = text_line(redacted, 300);
	strings_add(addition->left_out, line);
}

void
addition_print_left_out(const Addition *addition)
{
	g_autofree char *lines = strings_join(addition->left_out, "\n  ");
	if (*lines)
		printf("\nLeft out:\n  %s\n", lines);
}

static bool
write_file(int root, const AddedFile *file, GBytes *bytes, GError **err)
{
	g_autofree char *folder = g_path_get_dirname(file->path);
	return file_make_dirs(root, folder, err) &&
	    file_deliver(root, DRAFT_DIR, file->path, g_bytes_get_data(bytes, NULL),
	        g_bytes_get_size(bytes), err) &&
	    (!file->executable || fchmodat(root, file->path, 0700, 0) == 0 ||
	        fail_errno(err, "make %s executable", file->path));
}

/* Folders that this leaves empty go too. The desk's own hold a .gitkeep. */
static void
take_back(int root, const AddedFile *file)
{
	if (file->before) {
		write_file(root, file, file->before, NULL);
		return;
	}
	g_autofree char *path = g_strdup(file->path);
	unlinkat(root, path, 0);
	for (char *slash; (slash = strrchr(path, '/'));) {
		*slash = '\0';
		if (unlinkat(root, path, AT_REMOVEDIR) < 0)
			break;
	}
}

static bool
run_git(const Addition *addition, const char *const *args, GError **err)
{
	for (int tries = 1;; tries++) {
		g_autoptr(GError) problem = NULL;
		g_autofree char *output = git_exec_run(addition->desk, args, &problem);
		if (output)
			return true;
		if (tries == GIT_TRIES || !strstr(problem->message, "lock")) {
			g_propagate_error(err, g_steal_pointer(&problem));
			return false;
		}
		g_usleep(GIT_PAUSE);
	}
}

static bool
commit(const Addition *addition, const char *message, GError **err)
{
	if (branch_is_away(addition->root))
		return fail(err, EX_TEMPFAIL, "git is not on main");
	g_autoptr(GString) paths = g_string_new(NULL);
	for (guint i = 0; i < addition->files->len; i++) {
		const AddedFile *file = addition->files->pdata[i];
		if (!repo_never_tracks(file->path))
			g_string_append_len(paths, file->path, strlen(file->path) + 1);
	}
	g_autofree char *list = g_strdup_printf(DRAFT_DIR "/paths-%d", getpid());
	g_autofree char *from = g_strconcat("--pathspec-from-file=", list, NULL);
	g_autofree char *author = git_exec_run(
	    addition->desk, (const char *[]){ "config", "user.email", NULL }, NULL);
	const char *args[] = { "-c", "user.name=" DAEMON_NAME, "-c",
		"user.email=" DAEMON_EMAIL, "-c", "core.fsync=committed", "-c",
		"gc.auto=0", "commit", "--no-verify", "--no-gpg-sign", "--message",
		message, from, "--pathspec-file-nul", NULL };
	bool done = !paths->len ||
	    (file_deliver(addition->root, DRAFT_DIR, list, paths->str, paths->len, err) &&
	        run_git(addition,
	            (const char *[]){ "add", "--intent-to-add", "--force", from,
	                "--pathspec-file-nul", NULL },
	            err) &&
	        run_git(addition, author ? args + 4 : args, err));
	unlinkat(addition->root, list, 0);
	return done;
}

bool
addition_apply(Addition *addition, const char *message, GError **err)
{
	AddedFile **files = (AddedFile **)addition->files->pdata;
	if (!layout_make_dirs(addition->root, err))
		return false;
	for (guint i = 0; i < addition->files->len; i++) {
		if (write_file(addition->root, files[i], files[i]->bytes, err))
			continue;
		for (guint back = i + 1; back-- > 0;)
			take_back(addition->root, files[back]);
		return false;
	}
	g_autoptr(GError) problem = NULL;
	if (!commit(addition, message, &problem))
		report("%s; the daemon will commit the files later", problem->message);
	return true;
}
