#include "kits/kit.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/config.h"
#include "base/error.h"
#include "base/file.h"
#include "base/note.h"
#include "base/text.h"
#include "kits/kit_config.h"
#include "memory/place.h"

#define KITS_DIR "share/skel/kits"

json_t *
kit_list(void)
{
	g_autofree char *kits = file_beside_program(KITS_DIR);
	g_autoptr(GPtrArray) names = file_list(AT_FDCWD, kits);
	json_t *list = json_array();
	for (guint i = 0; i < names->len; i++) {
		g_autofree char *folder = g_build_filename(kits, names->pdata[i], NULL);
		g_autofree char *path = g_build_filename(folder, "kit.md", NULL);
		g_autofree char *text = file_read_text(AT_FDCWD, path, MIB, NULL);
		g_autoptr(Note) note = text ? note_parse(text, path, NULL) : NULL;
		if (note)
			json_array_append_new(list,
			    json_pack("{ss ss ss sb}", "name", names->pdata[i], "folder",
			        folder, "about", g_strstrip(note->body), "example",
			        field_bool(note->front->root, "example")));
	}
	return list;
}

json_t *
kit_find(const char *name, bool example, GError **err)
{
	g_autoptr(json_t) kits = kit_list(), names = json_array();
	for (size_t i = 0; i < json_array_size(kits); i++) {
		json_t *kit = json_array_get(kits, i);
		if (example && !field_bool(kit, "example"))
			continue;
		if (g_ascii_strcasecmp(name, field_str(kit, "name")) == 0)
			return json_incref(kit);
		strings_add(names, field_str(kit, "name"));
	}
	g_autofree char *list = strings_join(names, ", ");
	fail(err, EX_USAGE, "there is no %s '%s'; choose from %s",
	    example ? "example" : "kit", name, list);
	return NULL;
}

static void
collect_paths(GPtrArray *paths, const char *folder, const char *path)
{
	g_autofree char *whole = g_build_filename(folder, path, NULL);
	if (!g_file_test(whole, G_FILE_TEST_IS_DIR)) {
		if (!text_is_among(path, "kit.md setup start"))
			g_ptr_array_add(paths, g_strdup(path));
		return;
	}
	g_autoptr(GPtrArray) names = file_list(AT_FDCWD, whole);
	for (guint i = 0; i < names->len; i++) {
		g_autofree char *inner = g_build_filename(path, names->pdata[i], NULL);
		collect_paths(paths, folder, inner);
	}
}

GPtrArray *
kit_paths(const char *folder)
{
	GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
	collect_paths(paths, folder, "");
	return paths;
}

bool
kit_has_setup(const char *folder)
{
	g_autofree char *setup = g_build_filename(folder, "setup", NULL);
	return file_exists(AT_FDCWD, setup);
}

json_t *
kit_set_up(const char *folder, const char *desk, GStrv options, int *status, GError **err)
{
	g_autofree char *setup = g_build_filename(folder, "setup", NULL);
	g_autofree char *kits = g_path_get_dirname(folder);
	g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
	g_strv_builder_add(builder, setup);
	g_strv_builder_addv(builder, (const char **)options);
	g_auto(GStrv) argv = g_strv_builder_end(builder);
	g_auto(GStrv) env = g_environ_setenv(g_get_environ(), "PYTHONPATH", kits, TRUE);
	env = g_environ_setenv(env, "NIGHTDESK_DIR", desk, TRUE);

	g_autofree char *output = NULL;
	int end = 0;
	if (!g_spawn_sync(NULL, argv, env, G_SPAWN_CHILD_INHERITS_STDIN, NULL, NULL,
	        &output, NULL, &end, err)) {
		g_prefix_error(err, "this kit needs python3: ");
		return NULL;
	}
	*status = WIFEXITED(end) ? WEXITSTATUS(end) : EX_TEMPFAIL;
	return *status ? NULL : json_from_text(output, strlen(output), err);
}

void
kit_start(const char *folder, const char *desk)
{
	g_autofree char *start = g_build_filename(folder, "start", NULL);
	fflush(stdout);
	if (file_exists(AT_FDCWD, start))
		g_spawn_sync(desk, (char *[]){ start, NULL }, NULL, 0, NULL, NULL, NULL,
		    NULL, NULL, NULL);
}

/* A link is another kit's file, which only an example brings along. */
static bool
is_borrowed(const char *folder, const char *path)
{
	g_autofree char *source = g_build_filename(folder, path, NULL);
	return g_file_test(source, G_FILE_TEST_IS_SYMLINK);
}

static bool
fail_taken(const char *path, GError **err)
{
	return fail(err, EX_CANTCREAT,
	    "the desk has %s already, so nothing was added; to start over, remove that first",
	    path);
}

bool
kit_check_room(const Addition *addition, const char *folder, GError **err)
{
	g_autoptr(GPtrArray) paths = kit_paths(folder);
	for (guint i = 0; i < paths->len; i++) {
		const char *path = paths->pdata[i];
		if (!path_within(path, "memory") && !g_str_equal(path, CONFIG_FILE) &&
		    !is_borrowed(folder, path) && addition_has(addition, path))
			return fail_taken(path, err);
	}
	return true;
}

static bool
extend_instructions(Addition *addition, const char *more, GError **err)
{
	g_autofree char *text = addition_read(addition, INSTRUCTIONS_FILE, err);
	g_autoptr(Note) note = text ? note_parse(more, INSTRUCTIONS_FILE, err) : NULL;
	if (!note)
		return false;
	if (strstr(text, note->body))
		return true;
	g_strchomp(text);
	g_autofree char *both = g_strconcat(text, *text ? "\n\n" : "", note->body, NULL);
	addition_edit(addition, INSTRUCTIONS_FILE, both);
	return true;
}

static bool
add_file(
    Addition *addition, const char *path, const char *text, bool executable, GError **err)
{
	if (g_str_equal(path, CONFIG_FILE))
		return kit_config_merge(addition, text, err);
	if (g_str_equal(path, INSTRUCTIONS_FILE))
		return extend_instructions(addition, text, err);
	if (path_within(path, "secrets")) {
		if (!addition_has(addition, path))
			addition_edit(addition, path, text);
		g_autofree char *kept = addition_read(addition, path, err);
		g_autofree char *given = g_strchomp(g_strdup(text));
		return kept &&
		    (g_str_equal(g_strchomp(kept), given) || fail_taken(path, err));
	}
	/* Without a skill a kit still works; without any other file it does not. */
	size_t before = json_array_size(addition->left_out);
	g_autoptr(GBytes) bytes = bytes_take_text(g_strdup(text));
	addition_put(addition, path, bytes, executable);
	const char *why = json_string_value(json_array_get(addition->left_out, before));
	return !why || path_within(path, "memory") ||
	    fail(err, EX_CANTCREAT, "%s, so nothing was added", why);
}

bool
kit_add(Addition *addition, const char *folder, json_t *files, GError **err)
{
	g_autoptr(json_t) texts = json_object();
	g_autoptr(GPtrArray) paths = kit_paths(folder);
	for (guint i = 0; i < paths->len; i++) {
		g_autofree char *source = g_build_filename(folder, paths->pdata[i], NULL);
		g_autofree char *text = file_read_text(AT_FDCWD, source, MIB, err);
		if (!text)
			return false;
		if (!is_borrowed(folder, paths->pdata[i]))
			field_set_str(texts, paths->pdata[i], text);
	}
	json_object_update(texts, files);

	const char *path;
	json_t *text;
	json_object_foreach(texts, path, text) {
		g_autofree char *source = g_build_filename(folder, path, NULL);
		if (json_is_string(text) &&
		    !add_file(addition, path, json_string_value(text),
		        access(source, X_OK) == 0, err))
			return false;
	}
	return true;
}
