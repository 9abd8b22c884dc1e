#include "daemon/tools/projects.h"

#include "base/id.h"
#include "base/text.h"
#include "daemon/outbox/send.h"
#include "sys/job.h"
#include "tools/project.h"

#define PREFIX "project/"
#define MAX_NAMES 1000

typedef struct {
	char *path;
	int users;
	json_t *guard; /* NULL until it is scanned, and if that failed */
	GError *error;
	bool unswept; /* a user left without its last sweep */
} Project;

/* Walks take turns, so that only one thread at a time reads or sets a guard. */
typedef struct Projects {
	GHashTable *by_path;
	GQueue walks; /* of ProjectUse; the first is under way */
	Job *job;
} Projects;

struct ProjectUse {
	Desk *desk;
	char *thread;
	GPtrArray *projects;
	json_t *disabled, *just_disabled;
	bool written; /* since its last sweep */
	bool sweeping, last;
	ProjectsDone *done;
	void *data;
};

static void
project_free(void *data)
{
	Project *project = data;
	g_free(project->path);
	json_decref(project->guard);
	g_clear_error(&project->error);
	g_free(project);
}

static char *
list_names(const json_t *paths)
{
	g_autofree char *list = strings_join(paths, ", ");
	return text_line(list, MAX_NAMES);
}

/* The names may be the model's, so the notice carries every label. */
static void
tell_owner(Desk *desk, const char *thread, const json_t *disabled)
{
	if (!json_array_size(disabled))
		return;
	g_autofree char *names = list_names(disabled);
	g_autofree char *text = g_strdup_printf(
	    "These appeared in a project while the agent could write there, and could have run as you, so their names now end in .disabled: %s\nRead them before you rename them back.",
	    names);
	messages_send(desk,
	    &(Message){ .kind = MESSAGE_NOTICE,
	        .thread = thread,
	        .text = text,
	        .tainted = true,
	        .private = true });
}

/* On the job's thread. */
static void
walk(void *data)
{
	ProjectUse *use = data;
	for (guint i = 0; i < use->projects->len; i++) {
		Project *project = use->projects->pdata[i];
		if (use->sweeping && project->guard)
			project_sweep(project->path, project->guard, use->just_disabled);
		else if (!project->guard && !project->error)
			project->guard = project_scan(project->path, &project->error);
	}
}

static void walk_next(Projects *projects);

static void
save_guards(const ProjectUse *use)
{
	for (guint i = 0; i < use->projects->len; i++) {
		const Project *project = use->projects->pdata[i];
		g_autofree char *key = id_key(PREFIX, project->path);
		if (project->guard && !table_has(use->desk->table, key))
			store_put(use->desk->store, key,
			    json_pack("{ss so}", "path", project->path, "guard",
			        json_deep_copy(project->guard)));
	}
}

static void
on_walked(void *data)
{
	ProjectUse *use = data;
	Projects *projects = use->desk->projects;
	g_clear_pointer(&projects->job, job_free);
	g_queue_pop_head(&projects->walks);
	save_guards(use);
	tell_owner(use->desk, use->thread, use->just_disabled);
	strings_add_all(use->disabled, use->just_disabled);
	json_array_clear(use->just_disabled);
	use->written &= !use->last;
	walk_next(projects);
	use->done(use->data);
}

static void
walk_next(Projects *projects)
{
	if (!projects->job && projects->walks.length)
		projects->job =
		    job_start(walk, on_walked, g_queue_peek_head(&projects->walks));
}

static void
enqueue(ProjectUse *use, ProjectsDone *done, void *data)
{
	use->done = done;
	use->data = data;
	g_queue_push_tail(&use->desk->projects->walks, use);
	walk_next(use->desk->projects);
}

ProjectUse *
project_use_new(
    Desk *desk, const char *thread, const json_t *paths, ProjectsDone *done, void *data)
{
	ProjectUse *use = g_new(ProjectUse, 1);
	*use = (ProjectUse){ .desk = desk,
		.thread = g_strdup(thread),
		.projects = g_ptr_array_new(),
		.disabled = json_array(),
		.just_disabled = json_array() };
	for (size_t i = 0; i < json_array_size(paths); i++) {
		const char *path = json_string_value(json_array_get(paths, i));
		Project *project = g_hash_table_lookup(desk->projects->by_path, path);
		if (!project) {
			project = g_new0(Project, 1);
			project->path = g_strdup(path);
			g_hash_table_insert(
			    desk->projects->by_path, project->path, project);
		}
		project->users++;
		g_ptr_array_add(use->projects, project);
	}
	enqueue(use, done, data);
	return use;
}

/* A guard that is owed a sweep stays, for the next user or the next start. */
static void
leave(Desk *desk, Project *project, bool written)
{
	project->unswept |= written;
	if (--project->users || project->unswept)
		return;
	g_autofree char *key = id_key(PREFIX, project->path);
	store_delete(desk->store, key);
	g_hash_table_remove(desk->projects->by_path, project->path);
}

void
project_use_free(ProjectUse *use)
{
	Projects *projects = use->desk->projects;
	if (g_queue_peek_head(&projects->walks) == use)
		g_clear_pointer(&projects->job, job_free);
	g_queue_remove(&projects->walks, use);
	for (guint i = 0; i < use->projects->len; i++)
		leave(use->desk, use->projects->pdata[i], use->written);
	walk_next(projects);
	g_ptr_array_unref(use->projects);
	json_decref(use->disabled);
	json_decref(use->just_disabled);
	g_free(use->thread);
	g_free(use);
}

json_t *
project_use_mounts(ProjectUse *use)
{
	use->written = true;
	json_t *mounts = json_object();
	for (guint i = 0; i < use->projects->len; i++) {
		const Project *project = use->projects->pdata[i];
		if (project->guard)
			project_add_mounts(mounts, project->path, project->guard);
	}
	return mounts;
}

void
project_use_sweep(ProjectUse *use, bool last, ProjectsDone *done, void *data)
{
	use->sweeping = true;
	use->last = last;
	enqueue(use, done, data);
}

void
project_use_remark(const ProjectUse *use, GString *out)
{
	for (guint i = 0; i < use->projects->len; i++) {
		const Project *project = use->projects->pdata[i];
		if (project->error)
			g_string_append_printf(out, "\n[%s was read-only: %s.]",
			    project->path, project->error->message);
	}
	g_autofree char *names = list_names(use->disabled);
	if (*names)
		g_string_append_printf(out,
		    "\n[Only the owner may add what git, a shell or an editor runs by itself. Renamed to end in .disabled: %s]",
		    names);
}

static bool
start(Desk *desk, G_GNUC_UNUSED GError **err)
{
	desk->projects = g_new0(Projects, 1);
	desk->projects->by_path =
	    g_hash_table_new_full(g_str_hash, g_str_equal, NULL, project_free);
	return true;
}

/* Sweeps up after a daemon that stopped while a command could write a project. */
static void
configure(Desk *desk)
{
	g_autoptr(GPtrArray) rows = table_rows(desk->table, PREFIX, 0);
	g_autoptr(json_t) disabled = json_array();
	for (guint i = 0; i < rows->len; i++) {
		const Row *row = rows->pdata[i];
		const char *path = field_str(row->value, "path");
		if (g_hash_table_contains(desk->projects->by_path, path))
			continue;
		project_sweep(path, json_object_get(row->value, "guard"), disabled);
		store_delete(desk->store, row->key);
	}
	tell_owner(desk, NULL, disabled);
}

static void
stop(Desk *desk)
{
	g_hash_table_unref(desk->projects->by_path);
	g_clear_pointer(&desk->projects, g_free);
}

const Part projects_part = { .start = start, .configure = configure, .stop = stop };
