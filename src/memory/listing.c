#include "memory/listing.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/fact.h"
#include "base/file.h"
#include "base/text.h"
#include "memory/place.h"

#define MOST_LISTED 150
#define MOST_LISTED_BELOW 30

typedef struct {
	GString *out;
	guint room; /* lines */
	bool external;
} FolderListing;

/* Up to most names, sorted; and one more, if there are more. */
static GPtrArray *
some_names(int folder, guint most)
{
	GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(DIR) dir = listing_open(folder, ".");
	for (const struct dirent *entry;
	     dir && names->len <= most && (entry = readdir(dir));)
		if (entry->d_name[0] != '.')
			g_ptr_array_add(names, g_strdup(entry->d_name));
	g_ptr_array_sort(names, text_order);
	return names;
}

DIR *
listing_open(int dir, const char *path)
{
	int fd = file_open_beneath(dir, path, O_RDONLY | O_DIRECTORY);
	return fd < 0 ? NULL : fdopendir(fd);
}

/* Whether a file's name may be outside content. A tainted thread can choose only short
 * names, but a web clipper any. */
static bool
name_is_external(int folder, const char *name, const char *path)
{
	if (place_is_short(path) || !place_is_note(path))
		return false;
	g_autoptr(GBytes) bytes = file_read_beneath(folder, name, MIB, NULL);
	g_auto(Fact) fact = bytes ? fact_read_file(bytes, NULL) : (Fact){ 0 };
	return fact.stamped;
}

static void
list_line(FolderListing *listing, const char *path, const struct stat *status)
{
	g_autofree char *shown = place_show(path);
	g_autofree char *line = text_line(shown, strlen(shown));
	if (S_ISDIR(status->st_mode))
		g_string_append_printf(listing->out, "-\t%s/\n", line);
	else
		g_string_append_printf(
		    listing->out, "%lld\t%s\n", (long long)status->st_size, line);
	listing->room--;
}

static void
list_folder(FolderListing *listing, int folder, const char *path, bool top)
{
	guint most = top ? MOST_LISTED : MOST_LISTED_BELOW, i = 0;
	g_autoptr(GPtrArray) names = some_names(folder, most);
	for (; i < MIN(names->len, most) && listing->room; i++) {
		const char *name = names->pdata[i];
		struct stat status;
		if (fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) < 0 ||
		    S_ISLNK(status.st_mode))
			continue;
		g_autofree char *below = g_build_filename(path, name, NULL);
		list_line(listing, below, &status);
		listing->external =
		    listing->external || name_is_external(folder, name, below);

		/* A look at memory/ must not taint, so it stays out of knowledge/. */
		if (top && S_ISDIR(status.st_mode) &&
		    place_is_external(below) == place_is_external(path)) {
			autoclose int inner =
			    file_open_beneath(folder, name, O_PATH | O_DIRECTORY);
			list_folder(listing, inner, below, false);
		}
	}
	if (i < names->len)
		g_string_append(listing->out, "-\t(and more; search finds them)\n");
}

char *
listing_render(int folder, const char *path, bool *external)
{
	FolderListing listing = { g_string_new(NULL), MOST_LISTED,
		place_is_external(path) };
	list_folder(&listing, folder, path, true);
	*external = listing.external;
	return g_string_free(listing.out, FALSE);
}

static bool
gather(GPtrArray *files, int root, const char *path, guint most)
{
	autoclose int folder = file_open_beneath(root, path, O_PATH | O_DIRECTORY);
	if (folder < 0) {
		g_ptr_array_add(files, g_strdup(path));
		return files->len <= most;
	}
	g_autoptr(GPtrArray) names = some_names(folder, most);
	for (guint i = 0; i < names->len; i++) {
		g_autofree char *below = g_build_filename(path, names->pdata[i], NULL);
		if (i == most || !gather(files, root, below, most))
			return false;
	}
	return true;
}

GPtrArray *
listing_files(int root, const char *path, guint most)
{
	g_autoptr(GPtrArray) files = g_ptr_array_new_with_free_func(g_free);
	return gather(files, root, path, most) ? g_steal_pointer(&files) : NULL;
}
