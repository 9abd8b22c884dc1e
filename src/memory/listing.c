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
#define MOST_READS 600

typedef struct {
	GString *out;
	guint room;  /* lines */
	guint reads; /* files that may yet be read for their stamps */
	ListingLabels allowed, shown;
	guint stamped, private; /* names that were left out */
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

static bool
is_stamped(int folder, const char *name)
{
	g_autoptr(GBytes) bytes = file_read_beneath(folder, name, MIB, NULL);
	g_auto(Fact) fact =
	    bytes ? fact_read_file(bytes, NULL) : (Fact){ .stamped = true };
	return fact.stamped;
}

/* Whether outside content may have chosen a name: a folder's, unless a clean file is in
 * it. */
static bool
name_is_external(FolderListing *listing, int parent, const char *name)
{
	if (!listing->reads)
		return true;
	listing->reads--;
	autoclose int folder = file_open_beneath(parent, name, O_PATH | O_DIRECTORY);
	if (folder < 0)
		return is_stamped(parent, name);
	g_autoptr(GPtrArray) names = some_names(folder, MOST_LISTED_BELOW);
	for (guint i = 0; i < names->len; i++)
		if (!name_is_external(listing, folder, names->pdata[i]))
			return false;
	return true;
}

/* Whether a name may be shown. Counts it if not, and sets the labels that it brings. */
static bool
admit(FolderListing *listing, int folder, const char *name, const char *path)
{
	if (place_is_fixed(path) || place_is_external(path) ||
	    place_area(path) == AREA_SENT)
		return true;
	bool private = place_area(path) == AREA_PRIVATE;
	if (private && !listing->allowed.private) {
		listing->private ++;
		return false;
	}
	bool external = name_is_external(listing, folder, name);
	if (external && !listing->allowed.external) {
		listing->stamped++;
		return false;
	}
	listing->shown.external |= external;
	listing->shown.private |= private;
	return true;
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
		if (!admit(listing, folder, name, below))
			continue;
		list_line(listing, below, &status);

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
listing_render(int folder, const char *path, ListingLabels *labels)
{
	FolderListing listing = { g_string_new(NULL), MOST_LISTED, MOST_READS,
		.allowed = *labels, .shown.external = place_is_external(path) };
	listing.allowed.private |= place_area(path) == AREA_PRIVATE;
	list_folder(&listing, folder, path, true);
	if (listing.stamped)
		g_string_append_printf(listing.out,
		    "-\t(%u external not shown; view with external: true lists them)\n",
		    listing.stamped);
	if (listing.private)
		g_string_append_printf(listing.out,
		    "-\t(%u private not shown; view /memories/private lists them)\n",
		    listing.private);
	*labels = listing.shown;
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
