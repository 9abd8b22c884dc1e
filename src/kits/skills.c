#include "kits/skills.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/front.h"
#include "base/layout.h"
#include "base/note.h"
#include "base/slug.h"
#include "base/text.h"

#define SKILL_FILE "SKILL.md"
#define DEEPEST 8
#define LARGEST_SKILL_FILE (8 * MIB)
#define MOST_SKILL_FILES 2000

typedef struct {
	Addition *addition;
	const char *top, *origin;
	GString *shown;
	size_t found;
} SkillSearch;

static mode_t
mode_of(const char *path)
{
	struct stat status;
	return lstat(path, &status) == 0 ? status.st_mode : 0;
}

/* Appends the paths of the files below dir/within, relative to dir. */
static void
list_files(Addition *addition, const char *dir, const char *within, GPtrArray *paths)
{
	g_autofree char *folder = g_build_filename(dir, within, NULL);
	g_autoptr(GPtrArray) names = file_list(AT_FDCWD, folder);
	for (guint i = 0; i < names->len && paths->len <= MOST_SKILL_FILES; i++) {
		g_autofree char *path = g_build_filename(within, names->pdata[i], NULL);
		g_autofree char *whole = g_build_filename(dir, path, NULL);
		mode_t mode = mode_of(whole);
		if (text_is_among(names->pdata[i], "node_modules __pycache__"))
			continue;
		if (S_ISDIR(mode))
			list_files(addition, dir, path, paths);
		else if (S_ISREG(mode))
			g_ptr_array_add(paths, g_steal_pointer(&path));
		else
			addition_leave_out(
			    addition, "%s: it is a link or a device", whole);
	}
}

static void
show_line(SkillSearch *search, int indent, const char *text, const char *remark)
{
	g_autofree char *valid = g_utf8_make_valid(text, -1);
	g_autofree char *line = text_line(valid, 1024);
	g_string_append_printf(search->shown, "%*s%s%s\n", indent, "", line, remark);
}

static void
add_other_files(SkillSearch *search, const char *dir, const char *home, GPtrArray *paths)
{
	for (guint i = 0; i < paths->len; i++) {
		const char *path = paths->pdata[i];
		if (g_ascii_strcasecmp(path, SKILL_FILE) == 0)
			continue;
		g_autofree char *from = g_build_filename(dir, path, NULL);
		g_autofree char *to = g_build_filename(home, path, NULL);
		g_autoptr(GError) err = NULL;
		g_autoptr(GBytes) bytes =
		    file_read(AT_FDCWD, from, LARGEST_SKILL_FILE, &err);
		bool executable = mode_of(from) & S_IXUSR;
		if (!bytes)
			addition_leave_out(search->addition, "%s", err->message);
		else if (addition_put(search->addition, to, bytes, executable))
			show_line(search, 4, path,
			    executable ||
			            g_str_has_prefix(g_bytes_get_data(bytes, NULL), "#!")
			        ? " (a program)"
			        : "");
	}
}

static char *
with_origin(const SkillSearch *search, const char *dir, const char *text)
{
	const char *within = path_within(dir, search->top);
	g_autofree char *origin =
	    g_strconcat(search->origin, *within ? ", in " : "", within, NULL);
	g_autofree char *valid = g_utf8_make_valid(origin, -1);
	g_autoptr(json_t) value = json_string(valid);
	g_autoptr(GString) line = g_string_new(NULL);
	note_append_field(line, "origin", value);
	return front_with_lines(text, "origin", line->str);
}

static void
add_skill(SkillSearch *search, const char *dir, const char *file)
{
	Addition *addition = search->addition;
	g_autoptr(GError) err = NULL;
	g_autofree char *source = g_build_filename(dir, file, NULL);
	g_autofree char *text = file_read_text(AT_FDCWD, source, MIB, &err);
	search->found++;
	if (!text) {
		addition_leave_out(addition, "%s", err->message);
		return;
	}
	if (text_is_blank(text)) {
		addition_leave_out(addition, "%s: it is empty", source);
		return;
	}
	g_autofree char *declared = front_value(text, "name", 200);
	g_autofree char *folder = g_path_get_basename(dir);
	g_autofree char *name = slug_of_import(declared ?: folder) ?: g_strdup("skill");
	g_autofree char *home = g_strconcat(MEMORY_DIR "/skills/", name, NULL);
	g_autofree char *path = g_build_filename(home, SKILL_FILE, NULL);
	g_autofree char *recorded = with_origin(search, dir, text);
	g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
	list_files(addition, dir, "", paths);
	if (paths->len > MOST_SKILL_FILES) {
		addition_leave_out(
		    addition, "%s: it has more than %d files", dir, MOST_SKILL_FILES);
		return;
	}
	if (addition_has(addition, home) && !addition_has(addition, path)) {
		addition_leave_out(addition, "%s: the desk has its own", home);
		return;
	}
	if (!addition_put_text(addition, path, recorded))
		return;

	g_autofree char *description = front_value(text, "description", 1024);
	show_line(search, 2, name, description ? ":" : "");
	if (description)
		show_line(search, 4, description, "");
	add_other_files(search, dir, home, paths);
}

/* Collections keep skills in folders such as .agents/, so only .git is passed over. */
static void
search_folder(SkillSearch *search, const char *dir, int depth)
{
	g_autoptr(GDir) entries = g_dir_open(dir, 0, NULL);
	g_autoptr(GPtrArray) folders = g_ptr_array_new_with_free_func(g_free);
	for (const char *name; entries && (name = g_dir_read_name(entries));) {
		g_autofree char *path = g_build_filename(dir, name, NULL);
		mode_t mode = mode_of(path);
		if (S_ISREG(mode) && g_ascii_strcasecmp(name, SKILL_FILE) == 0) {
			add_skill(search, dir, name);
			return;
		}
		if (S_ISDIR(mode) &&
		    !text_is_among(name, ".git .archive .hub node_modules"))
			g_ptr_array_add(folders, g_steal_pointer(&path));
		else if (S_ISLNK(mode) && g_file_test(path, G_FILE_TEST_IS_DIR))
			addition_leave_out(search->addition, "%s: it is a link", path);
	}
	g_ptr_array_sort(folders, text_order);
	for (guint i = 0; depth < DEEPEST && i < folders->len; i++)
		search_folder(search, folders->pdata[i], depth + 1);
}

char *
skills_add(Addition *addition, const char *dir, const char *origin, size_t *found)
{
	SkillSearch search = { addition, dir, origin, g_string_new(NULL), 0 };
	search_folder(&search, dir, 0);
	if (found)
		*found = search.found;
	return g_string_free(search.shown, FALSE);
}
