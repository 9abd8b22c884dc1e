#include "cli/example.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "base/file.h"

#define MARK "# CHANGE"

char *
example_find(const char *name, GError **err)
{
	g_autofree char *examples = file_beside_program("share/skel/examples");
	g_autoptr(GPtrArray) names = file_list(AT_FDCWD, examples);
	for (guint i = 0; i < names->len; i++)
		if (g_ascii_strcasecmp(name, names->pdata[i]) == 0)
			return g_build_filename(examples, names->pdata[i], NULL);

	g_ptr_array_add(names, NULL);
	g_autofree char *list = g_strjoinv(", ", (char **)names->pdata);
	fail(err, EX_USAGE, "there is no example '%s'; choose from %s", name, list);
	return NULL;
}

static void
print_marks(const char *folder, const char *path)
{
	g_autofree char *whole = g_build_filename(folder, path, NULL);
	g_autoptr(GPtrArray) names = file_list(AT_FDCWD, whole);
	for (guint i = 0; i < names->len; i++) {
		g_autofree char *inner = g_build_filename(path, names->pdata[i], NULL);
		print_marks(folder, inner);
	}

	g_autofree char *text = file_read_text(AT_FDCWD, whole, MIB, NULL);
	g_auto(GStrv) lines = g_strsplit(text ?: "", "\n", -1);
	for (int i = 0; lines[i]; i++)
		if (strstr(lines[i], MARK))
			printf("  %s:%d: %s\n", path, i + 1, g_strchug(lines[i]));
}

void
example_introduce(const char *folder)
{
	g_autofree char *name = g_path_get_basename(folder);
	printf(
	    "\nThese lines are yours to change; nightdesk-example-%s(7) is the guide.\n",
	    name);
	print_marks(folder, "");
}
