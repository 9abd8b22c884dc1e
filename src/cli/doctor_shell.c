/*
 * doctor_shell.c - the doctor's checks of what the shell is given: projects and skills.
 */
#include <string.h>

#include "base/text.h"
#include "cli/doctor.h"
#include "daemon/tools/shell_exec.h"
#include "memory/note_scan.h"
#include "memory/skill_programs.h"
#include "tools/project.h"

void
check_projects(Doctor *doctor)
{
	Desk desk = { .path = doctor->cli->path, .config = doctor->config };
	g_autoptr(GError) err = NULL;
	g_auto(GStrv) projects = shell_projects(&desk, &err);
	if (!projects)
		found_error(doctor, EX_CONFIG, err, "mend sandbox.write in " CONFIG_FILE);
	for (char **project = projects; project && *project; project++) {
		g_autoptr(GError) cause = NULL;
		g_autoptr(json_t) guard = project_scan(*project, &cause);
		if (guard) {
			found_well(doctor, "%s can be written, under guard", *project);
			continue;
		}
		found_warning(doctor, "%s is read-only: %s", *project, cause->message);
		remedy(doctor, "list a smaller folder in sandbox.write");
	}
}

typedef struct {
	Awaited awaited;
	char *output;
} ProgramLookup;

static void
on_looked_up(const SpawnResult *result, void *data)
{
	ProgramLookup *lookup = data;
	lookup->output = text_decode(result->out->str, result->out->len, NULL);
	awaited_child_done(result, &lookup->awaited);
}

/* Asks the sandbox's shell, since a program in the owner's PATH need not be there. */
static GStrv
find_missing(const Doctor *doctor, const json_t *programs)
{
	g_autofree char *list = strings_join(programs, "\n");
	g_autofree char *input = g_strconcat(list, "\n", NULL);
	Desk desk = { .path = doctor->cli->path, .config = doctor->config };
	ProgramLookup lookup = { 0 };
	shell_run(&desk,
	    &(ShellCommand){
	        .command =
	            "exec $(command -v bash || echo sh) -c 'while read -r p; do command -v -- \"$p\" >/dev/null || echo \"$p\"; done'",
	        .input = input,
	        .work.access = WORK_COMMON,
	        .timeout = G_TIME_SPAN_MINUTE,
	        .done = on_looked_up,
	        .data = &lookup });
	g_free(await_failure(&lookup.awaited));
	g_autofree char *output = lookup.output;
	return g_strsplit(output, "\n", -1);
}

/* {folder: [program]} */
static json_t *
find_needs(int root)
{
	g_autoptr(json_t) paths = json_array(), missed = json_object();
	note_scan_run(&(NoteScan){ .root = root, .paths = paths, .missed = missed });
	json_t *needs = json_object();
	for (size_t i = 0; i < json_array_size(paths); i++) {
		const char *path = json_string_value(json_array_get(paths, i));
		g_autofree char *folder = g_path_get_dirname(path);
		if (path_within(path, SKILLS_DIR))
			json_object_set_new(needs, folder, skill_programs(root, folder));
	}
	return needs;
}

void
check_skills(Doctor *doctor)
{
	g_autoptr(json_t) needs = find_needs(doctor->cli->root), all = json_array();
	const char *folder;
	json_t *programs;
	json_object_foreach(needs, folder, programs)
		strings_add_all(all, programs);
	if (!json_array_size(all))
		return;

	g_auto(GStrv) missing = find_missing(doctor, all);
	json_object_foreach(needs, folder, programs) {
		g_autoptr(json_t) lacking = json_array();
		for (char **name = missing; *name; name++)
			if (strings_have(programs, *name))
				strings_add(lacking, *name);
		g_autofree char *list = strings_join(lacking, ", ");
		if (!*list)
			continue;
		found_warning(
		    doctor, "%s uses %s, which the sandbox lacks", folder, list);
		remedy(doctor, "install that under /usr, or /usr/local");
	}
	if (found_nothing(doctor))
		found_well(doctor, "the sandbox has the programs that they use");
}
