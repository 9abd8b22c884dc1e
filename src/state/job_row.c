#include "state/job_row.h"

#include "base/id.h"

#define PREFIX "job/"

json_t *
job_row_to_json(const JobRow *job)
{
	return debt_add_to_json(
	    json_pack("{ss ss ss ss sI sb sb sb so*}", "name", job->name, "thread",
	        job->thread, "command", job->command, "dir", job->dir, "started",
	        (json_int_t)job->started, "tainted", job->tainted, "private",
	        job->private, "personal", job->personal, "settings",
	        thread_settings_to_json(&job->settings)),
	    job->debt);
}

JobRow
job_row_from_json(const json_t *json)
{
	return (JobRow){
		.name = field_str(json, "name"),
		.thread = field_str(json, "thread"),
		.command = field_str(json, "command"),
		.dir = field_str(json, "dir"),
		.started = field_int(json, "started"),
		.debt = debt_from_json(json),
		.tainted = field_bool(json, "tainted"),
		.private = field_bool(json, "private"),
		.personal = field_bool(json, "personal"),
		.settings = thread_settings_from_json(json_object_get(json, "settings")),
	};
}

void
job_row_put(Store *store, const JobRow *job)
{
	g_autofree char *key = id_subkey(PREFIX, job->thread, job->name);
	store_put(store, key, job_row_to_json(job));
}

void
job_row_delete(Store *store, const JobRow *job)
{
	g_autofree char *key = id_subkey(PREFIX, job->thread, job->name);
	store_delete(store, key);
}

json_t *
job_rows(const Table *table, const char *thread)
{
	g_autofree char *prefix =
	    thread ? id_subkey(PREFIX, thread, "") : g_strdup(PREFIX);
	return table_values(table, prefix);
}

json_t *
job_row_find(const Table *table, const char *name)
{
	g_autoptr(json_t) jobs = job_rows(table, NULL);
	for (size_t i = 0; i < json_array_size(jobs); i++)
		if (field_is(json_array_get(jobs, i), "name", name))
			return json_incref(json_array_get(jobs, i));
	return NULL;
}
