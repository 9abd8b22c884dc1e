/*
 * A tool's version, to which an approval is bound.
 *
 * This runs on the main loop, and a tool may bring a whole virtual environment.
 * So only the first few megabytes are read, a folder's own files before its
 * subfolders'; the other files count by their inode's change time, which nobody
 * can set.
 */
#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/text.h"
#include "tools/tool.h"

#define MAX_READ (8 * MIB)

static void
list_file(GString *listing, const char *path, size_t *budget)
{
	struct stat status = { 0 };
	stat(path, &status);
	g_string_append_printf(listing, "%o ", status.st_mode & (S_IFMT | S_IXUSR));
	g_autoptr(GBytes) bytes = file_read(AT_FDCWD, path, *budget, NULL);
	if (!bytes) {
		g_string_append_printf(listing, "%lld.%ld\n",
		    (long long)status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
		return;
	}
	*budget -= g_bytes_get_size(bytes);
	g_autofree char *digest =
	    text_digest(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
	g_string_append_printf(listing, "%s\n", digest);
}

/* Skips editors' temporary files and Python's caches; a dotfile such as .env counts. */
static int
is_significant(const struct dirent *entry)
{
	const char *name = entry->d_name;
	const char *undotted = name + strspn(name, ".");
	return *undotted && !file_is_temporary(undotted) && !g_str_equal(name, ".git") &&
	    !g_str_equal(name, "__pycache__");
}

char *
tool_digest(const Tool *tool)
{
	if (!tool_has(tool, "tool.md"))
		return NULL;
	g_autoptr(GString) listing = g_string_new(NULL);
	g_autoptr(GPtrArray) folders = g_ptr_array_new_with_free_func(g_free);
	g_ptr_array_add(folders, g_strdup(tool->dir));
	size_t budget = MAX_READ;
	for (guint i = 0; i < folders->len; i++) {
		g_autofree struct dirent **entries = NULL;
		int count =
		    scandir(folders->pdata[i], &entries, is_significant, alphasort);
		for (int j = 0; j < count; j++) {
			g_autofree struct dirent *entry = entries[j];
			g_autofree char *path =
			    g_build_filename(folders->pdata[i], entry->d_name, NULL);
			g_string_append_printf(
			    listing, "%s%c", path + strlen(tool->dir), '\0');
			if (g_file_test(path, G_FILE_TEST_IS_DIR) &&
			    !g_file_test(path, G_FILE_TEST_IS_SYMLINK))
				g_ptr_array_add(folders, g_steal_pointer(&path));
			else
				list_file(listing, path, &budget);
		}
	}
	return text_digest(listing->str, listing->len);
}
