#include "cli/example.h"

#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "kits/kit.h"

#define MARK "# CHANGE"

static void
print_marks(int root, const char *path)
{
	g_autofree char *text = file_read_text(root, path, MIB, NULL);
	g_auto(GStrv) lines = g_strsplit(text ?: "", "\n", -1);
	for (int i = 0; lines[i]; i++)
		if (strstr(lines[i], MARK))
			printf("  %s:%d: %s\n", path, i + 1, g_strchug(lines[i]));
}

void
example_introduce(const char *folder, int root)
{
	g_autofree char *name = g_path_get_basename(folder);
	printf(
	    "\nThese lines are yours to change; nightdesk-example-%s(7) is the guide.\n",
	    name);
	g_autoptr(GPtrArray) paths = kit_paths(folder);
	for (guint i = 0; i < paths->len; i++)
		print_marks(root, paths->pdata[i]);
}
