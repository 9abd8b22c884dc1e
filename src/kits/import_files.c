/*
 * import_files.c - another agent's persona, notes and skills, as the desk's.
 */
#include "kits/import.h"

#include <fcntl.h>
#include <string.h>

#include "base/error.h"
#include "base/fact.h"
#include "base/file.h"
#include "base/front.h"
#include "base/keys.h"
#include "base/layout.h"
#include "base/text.h"
#include "kits/skills.h"
#include "memory/place.h"

/* As in "Wifi password: X" or "my PIN for the card is X". A plain word counts only alone,
 * after a colon. */
#define PASSWORD                                                                                    \
	"\\b(?:\\w*_)?(?:pass(?:word|wd|phrase|code)|(?-i:PIN))(?: (?:for|of|to) [^\\n:=]{1,40}?)?" \
	"(?:\\** ?[:=][* ]*+\\K\\S+(?= *\\r?$)|(?:\\** ?[:=][* ]*+| is )\\K(?![a-z'-]+\\W?(?:\\s|$))\\S+)"

char *
import_redact(Import *import, const char *text, const char *name)
{
	g_autoptr(GRegex) password = g_regex_new(
	    PASSWORD, G_REGEX_RAW | G_REGEX_CASELESS | G_REGEX_MULTILINE, 0, NULL);
	g_autofree char *plain =
	    g_regex_replace_literal(password, text, -1, 0, "[password]", 0, NULL);
	g_autofree char *known = secrets_redact(import->addition->secrets, plain ?: text);
	char *clean = keys_redact(known);
	if (!g_str_equal(clean, text))
		addition_leave_out(import->addition, "the credentials in %s", name);
	return clean;
}

char *
import_read(Import *import, const char *path)
{
	g_autoptr(GError) err = NULL;
	g_autofree char *text = file_read_text(AT_FDCWD, path, 16 * MIB, &err);
	if (!text && !error_is_missing(err))
		addition_leave_out(import->addition, "%s", err->message);
	return !text || text_is_blank(text) ? NULL : import_redact(import, text, path);
}

json_t *
import_read_jobs(const char *path, GError **err)
{
	if (!file_exists(AT_FDCWD, path))
		return json_array();
	g_autofree char *text = file_read_text(AT_FDCWD, path, 16 * MIB, err);
	if (!text)
		return NULL;
	g_autoptr(json_t) file = json_from_outside(text, strlen(text), err);
	json_t *jobs = json_is_array(file) ? file : json_object_get(file, "jobs");
	if (json_is_array(jobs))
		return json_incref(jobs);
	if (file)
		fail(err, EX_DATAERR, "it has no list of jobs");
	g_prefix_error(err, "%s: ", path);
	return NULL;
}

static void
show_standing(Import *import, const char *path, const char *text)
{
	g_autofree char *plain = text_plain(text);
	g_string_append_printf(import->standing, "\n--- %s\n%s\n",
	    path_within(path, import->dir) ?: path, g_strchomp(plain));
}

bool
import_instructions(Import *import, const char *path, GError **err)
{
	g_autofree char *text = import_read(import, path);
	if (!text)
		return true;
	g_autofree char *before = addition_read(import->addition, INSTRUCTIONS_FILE, err);
	if (!before)
		return false;
	g_autofree char *name = g_path_get_basename(path);
	g_autofree char *heading =
	    g_strdup_printf("# From %s's %s\n", import->agent, name);
	g_autofree char *body = g_strstrip(g_strdup(front_body(text)));
	if (strstr(before, body))
		return true;
	if (strstr(before, heading)) {
		addition_leave_out(import->addition,
		    "%s: " INSTRUCTIONS_FILE " has another version of it", name);
		return true;
	}
	g_strchomp(before);
	g_autofree char *after =
	    g_strconcat(before, *before ? "\n\n" : "", heading, "\n", body, "\n", NULL);
	addition_edit(import->addition, INSTRUCTIONS_FILE, after);
	show_standing(import, path, body);
	return true;
}

static char *
note_path(const Import *import, const char *folder, const char *name)
{
	g_autofree char *agent = g_ascii_strdown(import->agent, -1);
	return g_build_filename(MEMORY_DIR "/notes", agent, folder, name, NULL);
}

void
import_standing_note(Import *import, const char *path)
{
	g_autofree char *text = import_read(import, path);
	if (!text)
		return;
	/* Hermes puts a line with a section sign between entries. */
	g_auto(GStrv) parts = g_regex_split_simple("\\n§[ \\t]*\\n", text, 0, 0);
	g_autofree char *entries = g_strjoinv("\n\n", parts);
	g_autofree char *note = front_with_lines(entries, "pin", "pin: true\n");
	g_autofree char *name = g_path_get_basename(path);
	g_autofree char *to = note_path(import, "", name);
	if (addition_put_text(import->addition, to, note))
		show_standing(import, path, entries);
}

static void
add_stamped_notes(Import *import, const char *dir, const char *folder)
{
	g_autoptr(GPtrArray) names = file_list(AT_FDCWD, dir);
	for (guint i = 0; i < names->len; i++) {
		const char *name = names->pdata[i], *dot = strrchr(name, '.');
		g_autofree char *path = g_build_filename(dir, name, NULL);
		if (g_file_test(path, G_FILE_TEST_IS_SYMLINK)) {
			addition_leave_out(import->addition, "%s: it is a link", path);
		} else if (g_file_test(path, G_FILE_TEST_IS_DIR)) {
			g_autofree char *inner = g_build_filename(folder, name, NULL);
			add_stamped_notes(import, path, inner);
		} else if (dot && text_is_among(dot, ".md .markdown .txt")) {
			g_autofree char *text = import_read(import, path);
			g_autofree char *note =
			    text ? front_with_lines(text, "trust", FACT_STAMP) : NULL;
			g_autofree char *to = note_path(import, folder, name);
			import->notes +=
			    note && addition_put_text(import->addition, to, note);
		} else {
			addition_leave_out(
			    import->addition, "%s: it is not a note", path);
		}
	}
}

void
import_daily_notes(Import *import, const char *dir)
{
	add_stamped_notes(import, dir, "daily");
}

void
import_skills(Import *import, const char *dir)
{
	g_autofree char *shown = skills_add(import->addition, dir, dir, NULL);
	g_string_append(import->skills, shown);
}

void
import_mention(Import *import, const char *const entries[][2])
{
	for (size_t i = 0; entries[i][0]; i++) {
		g_autofree char *path =
		    g_build_filename(import->dir, entries[i][0], NULL);
		g_autoptr(GPtrArray) names = file_list(AT_FDCWD, path);
		if (names->len || g_file_test(path, G_FILE_TEST_IS_REGULAR))
			addition_leave_out(
			    import->addition, "%s: %s", entries[i][0], entries[i][1]);
	}
}
