#include "daemon/tools/private_files.h"

#include <fts.h>
#include <string.h>

#include "base/file.h"
#include "base/text.h"
#include "base/workdir.h"
#include "sys/file_times.h"
#include "sys/job.h"

#define ROWS "private-file/"
/* For one call. Each costs a row, and in the common area a mount. */
#define MOST_FILES 200

struct PrivateScan {
	Desk *desk;
	GStrv roots;
	bool common; /* the one root is work/ */
	char *tool;
	gint64 since;
	json_t *found; /* the values of the rows */
	Job *job;
	void (*done)(void *data);
	void *data;
};

static char *
key_of(const char *path)
{
	g_autofree char *digest = text_digest(path, strlen(path));
	return g_strconcat(ROWS, digest, NULL);
}

static void
scan_root(PrivateScan *scan, char *root)
{
	FTS *walk = fts_open((char *[]){ root, NULL }, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
	for (FTSENT *entry; walk && json_array_size(scan->found) < MOST_FILES &&
	     (entry = fts_read(walk));) {
		bool managed = scan->common && entry->fts_level == 1 &&
		    workdir_is_managed(entry->fts_name);
		if (managed || g_str_equal(entry->fts_name, ".git"))
			fts_set(walk, entry, FTS_SKIP);
		else if (entry->fts_info == FTS_F &&
		    file_times_changed(entry->fts_statp) >= scan->since &&
		    g_utf8_validate(entry->fts_path, -1, NULL))
			json_array_append_new(scan->found,
			    json_pack("{ss ss* ss*}", "path", entry->fts_path, "project",
			        scan->common ? NULL : root, "tool", scan->tool));
	}
	if (walk)
		fts_close(walk);
}

/* On the job's thread. */
static void
scan_roots(void *data)
{
	PrivateScan *scan = data;
	for (char **root = scan->roots; *root; root++)
		scan_root(scan, *root);
}

static void
on_scanned(void *data)
{
	PrivateScan *scan = data;
	for (size_t i = 0; i < json_array_size(scan->found); i++) {
		json_t *row = json_array_get(scan->found, i);
		g_autofree char *key = key_of(field_str(row, "path"));
		if (scan->tool || !table_has(scan->desk->table, key))
			store_put(scan->desk->store, key, json_incref(row));
	}
	scan->done(scan->data);
}

PrivateScan *
private_scan_start(Desk *desk, const json_t *projects, const char *tool, gint64 since,
    void (*done)(void *data), void *data)
{
	g_autofree char *work = workdir_root(desk->path);
	bool common = !json_array_size(projects);
	PrivateScan *scan = g_new(PrivateScan, 1);
	*scan = (PrivateScan){ .desk = desk,
		.roots = common ? g_strdupv((char *[]){ work, NULL })
		                : strings_to_vector(projects),
		.common = common,
		.tool = g_strdup(tool),
		.since = since,
		.found = json_array(),
		.done = done,
		.data = data };
	scan->job = job_start(scan_roots, on_scanned, scan);
	return scan;
}

void
private_scan_free(PrivateScan *scan)
{
	job_free(scan->job);
	g_strfreev(scan->roots);
	g_free(scan->tool);
	json_decref(scan->found);
	g_free(scan);
}

bool
private_files_have(Desk *desk, const char *path)
{
	g_autofree char *key = key_of(path);
	return table_has(desk->table, key);
}

/* The rows' values. Deletes the rows whose files are gone. */
static json_t *
existing(Desk *desk)
{
	g_autoptr(GPtrArray) rows = table_rows(desk->table, ROWS, 0);
	json_t *files = json_array();
	for (guint i = 0; i < rows->len; i++) {
		const Row *row = rows->pdata[i];
		struct stat status;
		if (lstat(field_str(row->value, "path"), &status) == 0 &&
		    S_ISREG(status.st_mode))
			json_array_append(files, row->value);
		else
			store_delete(desk->store, row->key);
	}
	return files;
}

static bool
is_name_byte(char c)
{
	return g_ascii_isalnum(c) || c == '_' || c == '-';
}

/* Whether text has the last part of path, other than within a longer name. */
static bool
has_name(const char *text, const char *path)
{
	const char *name = strrchr(path, '/') + 1;
	for (const char *at = text; *name && (at = strstr(at, name)); at++)
		if ((at == text || !is_name_byte(at[-1])) &&
		    !is_name_byte(at[strlen(name)]))
			return true;
	return false;
}

bool
private_files_used_by(const Call *call)
{
	g_autoptr(json_t) files = existing(call->desk);
	if (!json_array_size(files))
		return false;
	g_autofree char *json = json_to_text(call->args);
	const char *text =
	    g_str_equal(call->tool, SHELL_TOOL) ? field_str(call->args, "command") : json;
	for (size_t i = 0; i < json_array_size(files); i++) {
		const json_t *file = json_array_get(files, i);
		const char *project = field_str(file, "project");
		if (field_is(file, "tool", call->tool) ||
		    (has_name(text, field_str(file, "path")) &&
		        (!project || has_name(text, project))))
			return true;
	}
	return false;
}

GStrv
private_files_in_common(Desk *desk)
{
	g_autoptr(json_t) files = existing(desk), paths = json_array();
	for (size_t i = 0; i < json_array_size(files); i++) {
		const json_t *file = json_array_get(files, i);
		if (!field_str(file, "project"))
			json_array_append(paths, json_object_get(file, "path"));
	}
	return strings_to_vector(paths);
}
