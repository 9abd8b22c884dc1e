#include "cli/add_skills.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/slug.h"
#include "base/text.h"
#include "cli/prompt.h"
#include "cli/ticker.h"
#include "history/git_exec.h"
#include "kits/skills.h"

bool
add_skills_takes(const char *source)
{
	return strpbrk(source, "/:") || *source == '.';
}

/* Skills come from a folder, which may be in a clone that we made. */
typedef struct {
	char *scratch; /* holds the clone */
	char *dir;
	char *origin;
} SkillSource;

static void
skill_source_clear(SkillSource *source)
{
	if (source->scratch)
		file_remove_tree(AT_FDCWD, source->scratch, NULL);
	g_free(source->scratch);
	g_free(source->dir);
	g_free(source->origin);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SkillSource, skill_source_clear)

static char *
without_login(const char *url)
{
	g_autoptr(GRegex) login = g_regex_new("^(https?://)[^/]*@", 0, 0, NULL);
	return g_regex_replace(login, url, -1, 0, "\\1", 0, NULL);
}

/* given is URL, URL#FOLDER, or a forge's address of a folder: URL/tree/BRANCH/FOLDER. */
static bool
clone_repository(SkillSource *source, const char *given, GError **err)
{
	g_auto(GStrv) parts = g_regex_split_simple(
	    "^(.+?)(?:(?:/-)?/tree/([^/]+)/?|#|$)(.*)$", given, 0, 0);
	if (g_strv_length(parts) < 2)
		return fail(err, EX_USAGE, "that is neither a folder nor a git URL");
	const char *url = parts[1], *branch = parts[2] ?: "";
	const char *folder = parts[2] && parts[3] ? parts[3] : "";
	g_autofree char *shown = without_login(url);
	if (!(source->scratch = g_dir_make_tmp("nightdesk-XXXXXX", err)))
		return false;
	g_autofree char *stem = g_path_get_basename(url);
	if (g_str_has_suffix(stem, ".git"))
		stem[strlen(stem) - strlen(".git")] = '\0';
	g_autofree char *name = slug_of_import(stem) ?: g_strdup("skill");
	g_autofree char *clone = g_build_filename(source->scratch, name, NULL);

	Ticker *ticker = ticker_begin("fetching");
	bool cloned = git_exec_clone(url, *branch ? branch : NULL, clone, err);
	ticker_end(ticker);
	g_autofree char *commit = cloned
	    ? git_exec_run(clone, (const char *[]){ "rev-parse", "HEAD", NULL }, err)
	    : NULL;
	if (!commit)
		return false;
	g_autofree char *top = realpath(clone, NULL);
	g_autofree char *within = g_build_filename(clone, folder, NULL);
	source->dir = realpath(within, NULL);
	source->origin = g_strconcat(
	    shown, *folder ? "#" : "", folder, " at ", g_strchomp(commit), NULL);
	return (source->dir && path_within(source->dir, top)) ||
	    fail(err, EX_NOINPUT, "%s has no folder %s", shown, folder);
}

static bool
open_source(SkillSource *source, const char *given, GError **err)
{
	bool is_folder = g_file_test(given, G_FILE_TEST_IS_DIR);
	if (is_folder ? g_str_has_suffix(given, ".git") : strchr(given, ':') != NULL)
		return clone_repository(source, given, err);
	if (!is_folder)
		return fail(err, EX_NOINPUT, "there is no folder %s", given);
	source->dir = g_canonicalize_filename(given, NULL);
	source->origin = g_strdup(source->dir);
	return true;
}

bool
add_skills(Cli *cli, const char *given, bool agreed, GError **err)
{
	g_auto(SkillSource) source = { 0 };
	if (!open_source(&source, given, err))
		return false;
	g_autoptr(Addition) addition = addition_new(cli->path, cli->root);
	size_t found = 0;
	g_autofree char *shown = skills_add(addition, source.dir, source.origin, &found);
	if (!found)
		return fail(err, EX_NOINPUT, "there is no SKILL.md in %s", source.origin);
	if (*shown)
		printf(
		    "The agent will follow these skills as if you had written them:\n%s",
		    shown);
	else
		puts("No skill to add.");
	addition_print_left_out(addition);
	if (!*shown)
		return true;

	g_autofree char *origin = text_line(source.origin, 1000);
	g_autofree char *message = g_strconcat("Add skills\n\nFrom ", origin, NULL);
	if (!(agreed || cli_go_ahead("nothing was added", err)) ||
	    !addition_apply(addition, message, err))
		return false;
	puts("Added to memory/skills/.");
	return true;
}
