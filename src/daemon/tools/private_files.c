#include "daemon/tools/private_files.h"

#include <fcntl.h>
#include <fts.h>
#include <string.h>

#include "base/file.h"
#include "base/id.h"
#include "base/text.h"
#include "base/workdir.h"
#include "daemon/outbox/send.h"
#include "daemon/tools/shell_exec.h"
#include "memory/place.h"
#include "sys/file_times.h"
#include "sys/job.h"

#define WRITES "private-write/"
#define FILES "private-file/"

/* Each is a mount. A program from which more would be hidden is private instead. */
#define MOST_HIDDEN 500
#define LONGEST_SCRIPT (256 * KIB)

typedef struct PrivateFiles {
	char *desk, *work; /* real paths */
	GPtrArray *searches;
} PrivateFiles;

/* For what one row of WRITES has changed. */
typedef struct {
	Desk *desk;
	char *key;
	json_t *write, *changed;
	Job *job;
} Search;

struct PrivateUse {
	Desk *desk;
	char *keeper;
	GPtrArray *listed, *projects; /* what it sees beyond work/ */
	GPtrArray *hidden;
	json_t *roots; /* that it may write */
	gint64 since;
	char *key; /* of its row in WRITES, once it has one */
	bool private;
};

/* A row holds only UTF-8, and must stay true when the desk is moved. */
static char *
encode_path(const PrivateFiles *files, const char *path)
{
	return g_uri_escape_string(path_within(path, files->work) ?: path, "/", TRUE);
}

static char *
decode_path(const PrivateFiles *files, const json_t *encoded)
{
	g_autofree char *path = g_uri_unescape_string(json_string_value(encoded), NULL);
	return g_canonicalize_filename(path, files->work);
}

static bool
overlap(const char *a, const char *b)
{
	return path_within(a, b) || path_within(b, a) || g_str_equal(b, "/");
}

static bool
overlaps_any(const char *path, const GPtrArray *others)
{
	for (guint i = 0; i < others->len; i++)
		if (overlap(path, others->pdata[i]))
			return true;
	return false;
}

/* Adds the entries of root in which anything has changed; root itself if it is a file. */
static void
find_changes(const PrivateFiles *files, char *root, gint64 since, json_t *changed)
{
	FTS *walk = fts_open((char *[]){ root, NULL }, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
	g_autofree char *top = NULL; /* the entry in hand, until it is found changed */
	for (FTSENT *entry; walk && (entry = fts_read(walk));) {
		if (entry->fts_info == FTS_DP ||
		    (!entry->fts_level && entry->fts_info == FTS_D))
			continue;
		if (entry->fts_level <= 1) {
			g_free(top);
			top = encode_path(files, entry->fts_path);
		}
		const char *place = path_within(entry->fts_path, files->work);
		if (!top ||
		    (place ? workdir_is_managed(place)
		           : path_within(entry->fts_path, files->desk) != NULL)) {
			fts_set(walk, entry, FTS_SKIP);
		} else if (entry->fts_info != FTS_NS &&
		    file_times_changed(entry->fts_statp) >= since) {
			json_array_append_new(changed, json_string(top));
			g_clear_pointer(&top, g_free);
		}
	}
	if (walk)
		fts_close(walk);
}

/* Searches the roots of a row of WRITES: those that overlap within, unless it is NULL. */
static json_t *
changes_of(const PrivateFiles *files, const json_t *write, const GPtrArray *within)
{
	const json_t *roots = json_object_get(write, "roots");
	json_t *changed = json_array();
	for (size_t i = 0; i < json_array_size(roots); i++) {
		g_autofree char *root = decode_path(files, json_array_get(roots, i));
		if (!within || overlaps_any(root, within))
			find_changes(files, root, field_int(write, "since"), changed);
	}
	return changed;
}

static char *
notice_cause(const char *folder)
{
	return id_key("private-folder/", folder);
}

/* The name of the entry may be the model's; that of its folder is the owner's. */
static void
tell_owner(Desk *desk, const char *path)
{
	g_autofree char *folder = g_path_get_dirname(path);
	g_autofree char *cause = notice_cause(folder), *quoted = g_shell_quote(folder);
	messages_notice(desk, NULL, cause,
	    "A private thread has written in %s, so threads that use it now become private too. If nothing there is private: nightdesk confirm %s",
	    folder, quoted);
}

static void
label(Desk *desk, const json_t *changed, const char *keeper)
{
	for (size_t i = 0; i < json_array_size(changed); i++) {
		const char *encoded = json_string_value(json_array_get(changed, i));
		g_autofree char *key = id_key(FILES, encoded);
		g_autoptr(json_t) old = table_get(desk->table, key),
		                  keepers = json_array();
		strings_add_all(keepers, json_object_get(old, "keepers"));
		if (old && (!keeper || strings_have(keepers, keeper)))
			continue;
		if (keeper)
			strings_add(keepers, keeper);
		store_put(desk->store, key,
		    json_pack("{ss sO}", "path", encoded, "keepers", keepers));
		g_autofree char *path =
		    decode_path(desk->private_files, json_array_get(changed, i));
		if (!old && g_path_is_absolute(encoded) &&
		    g_utf8_validate(path, -1, NULL))
			tell_owner(desk, path);
	}
}

/*
 * The rows of FILES, with all that has been written so far in these paths. This holds up
 * the main loop, but only while a private program is at work in one of them.
 */
static GPtrArray *
current_rows(Desk *desk, const GPtrArray *within)
{
	g_autoptr(GPtrArray) writes = table_rows(desk->table, WRITES, 0);
	for (guint i = 0; i < writes->len; i++) {
		const json_t *write = ((const Row *)writes->pdata[i])->value;
		g_autoptr(json_t) changed =
		    changes_of(desk->private_files, write, within);
		label(desk, changed, field_str(write, "keeper"));
	}
	return table_rows(desk->table, FILES, 0);
}

/* A row's path. If that is gone, so is the row, and the result is NULL. */
static char *
existing_path(Desk *desk, const Row *row)
{
	g_autofree char *path =
	    decode_path(desk->private_files, json_object_get(row->value, "path"));
	struct stat status;
	if (lstat(path, &status) == 0)
		return g_steal_pointer(&path);
	/* A project on a disk that is not mounted will be back. */
	g_autofree char *folder = g_path_get_dirname(path);
	if (file_exists(AT_FDCWD, folder))
		store_delete(desk->store, row->key);
	return NULL;
}

bool
private_files_at(Desk *desk, const char *path)
{
	const char *place = path_within(path, desk->private_files->work);
	if (place && workdir_is_managed(place))
		return false;
	g_autoptr(GPtrArray) within = g_ptr_array_new();
	g_ptr_array_add(within, (char *)path);
	g_autoptr(GPtrArray) rows = current_rows(desk, within);
	for (guint i = 0; i < rows->len; i++) {
		g_autofree char *private = existing_path(desk, rows->pdata[i]);
		if (private && overlap(private, path))
			return true;
	}
	return false;
}

void
private_files_confirm(Desk *desk, const json_t *order)
{
	const char *confirmed = field_str(order, "path") ?: "/dev/null";
	g_autoptr(GPtrArray) rows = table_rows(desk->table, FILES, 0);
	for (guint i = 0; i < rows->len; i++) {
		const Row *row = rows->pdata[i];
		g_autofree char *path = existing_path(desk, row);
		if (!path || !path_within(path, confirmed))
			continue;
		store_delete(desk->store, row->key);
		g_autofree char *folder = g_path_get_dirname(path);
		g_autofree char *cause = notice_cause(folder);
		messages_all_clear(desk, cause);
	}
}

/* On the job's thread. */
static void
search_roots(void *data)
{
	Search *search = data;
	search->changed = changes_of(search->desk->private_files, search->write, NULL);
}

static void
search_free(void *data)
{
	Search *search = data;
	job_free(search->job);
	json_decref(search->write);
	json_decref(search->changed);
	g_free(search->key);
	g_free(search);
}

static void
on_searched(void *data)
{
	Search *search = data;
	Desk *desk = search->desk;
	label(desk, search->changed, field_str(search->write, "keeper"));
	store_delete(desk->store, search->key);
	g_ptr_array_remove_fast(desk->private_files->searches, search);
}

static void
start_search(Desk *desk, const char *key)
{
	Search *search = g_new(Search, 1);
	*search = (Search){
		.desk = desk, .key = g_strdup(key), .write = table_get(desk->table, key)
	};
	g_ptr_array_add(desk->private_files->searches, search);
	search->job = job_start(search_roots, on_searched, search);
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

/* What to hide from use so that it cannot read path: path, its project, or NULL. */
static const char *
cover_of(const PrivateUse *use, const char *path)
{
	bool in_work = path_within(path, use->desk->private_files->work);
	for (guint i = 0; i < use->listed->len; i++)
		if (in_work ? path_within(use->listed->pdata[i], path) != NULL
		            : overlap(path, use->listed->pdata[i]))
			return NULL;
	if (in_work)
		return path;
	for (guint i = 0; i < use->projects->len; i++)
		if (overlap(path, use->projects->pdata[i]))
			return use->projects->pdata[i];
	return NULL;
}

/*
 * Whether it can read a private file. Given what it asks for, first hides the rest; with
 * NULL it is too late for that.
 */
static bool
reads_private_files(PrivateUse *use, const char *asked)
{
	g_autoptr(GPtrArray) seen = g_ptr_array_new();
	g_ptr_array_add(seen, use->desk->private_files->work);
	g_ptr_array_extend(seen, use->listed, NULL, NULL);
	g_ptr_array_extend(seen, use->projects, NULL, NULL);
	g_autoptr(GPtrArray) rows = current_rows(use->desk, seen);
	for (guint i = 0; i < rows->len; i++) {
		const Row *row = rows->pdata[i];
		g_autofree char *path = existing_path(use->desk, row);
		if (!path || !overlaps_any(path, seen))
			continue;
		const char *cover = cover_of(use, path);
		if (!cover ||
		    (use->keeper &&
		        strings_have(
		            json_object_get(row->value, "keepers"), use->keeper)))
			return true;
		if (g_ptr_array_find_with_equal_func(
		        use->hidden, cover, g_str_equal, NULL))
			continue;
		if (!asked || has_name(asked, cover) || use->hidden->len == MOST_HIDDEN)
			return true;
		g_ptr_array_add(use->hidden, g_strdup(cover));
	}
	return false;
}

/* Such a path lets it read private notes. One that only holds the desk does not. */
static bool
lists_private_notes(const PrivateUse *use)
{
	g_autofree char *notes = sandbox_resolve(use->desk->path, PRIVATE_DIR),
	                *memory = sandbox_resolve(use->desk->path, MEMORY_DIR);
	for (guint i = 0; notes && i < use->listed->len; i++)
		if (path_within(use->listed->pdata[i], notes) ||
		    g_strcmp0(use->listed->pdata[i], memory) == 0)
			return true;
	return false;
}

/* A tool asks for a file in its arguments or in its script. */
static char *
asked_by(const PrivateReader *reader)
{
	g_autofree char *path = reader->program
	    ? g_build_filename(reader->tool->dir, reader->program, NULL)
	    : NULL;
	g_autofree char *script =
	    path ? file_read_text(AT_FDCWD, path, LONGEST_SCRIPT, NULL) : NULL;
	return g_strjoin("\n", reader->text, script, NULL);
}

static void
add_real_paths(GPtrArray *paths, const Tool *tool, char **listed)
{
	for (; *listed; listed++) {
		char *real = sandbox_resolve(tool->desk, *listed);
		if (real)
			g_ptr_array_add(paths, real);
	}
}

PrivateUse *
private_use_new(Desk *desk, const PrivateReader *reader)
{
	const Tool *tool = reader->tool;
	const char *own = shell_is(tool) ? NULL : field_str(tool->mcp, "server") ?: tool->name;
	PrivateUse *use = g_new(PrivateUse, 1);
	*use = (PrivateUse){ .desk = desk,
		.keeper = g_strdup(reader->keeper ?: own),
		.listed = g_ptr_array_new_with_free_func(g_free),
		.projects = g_ptr_array_new_with_free_func(g_free),
		.hidden = g_ptr_array_new_null_terminated(0, g_free, TRUE),
		.roots = json_pack("[s]", "") };
	add_real_paths(use->listed, tool, tool->write);
	for (guint i = 0; i < use->listed->len; i++) {
		g_autofree char *root =
		    encode_path(desk->private_files, use->listed->pdata[i]);
		if (g_path_is_absolute(root))
			strings_add(use->roots, root);
	}
	add_real_paths(use->listed, tool, tool->read);
	g_auto(GStrv) projects = shell_is(tool) ? shell_projects(desk, NULL) : NULL;
	if (projects)
		add_real_paths(use->projects, tool, projects);

	use->private = reader->private || (use->listed->len && lists_private_notes(use));
	if (!use->private &&
	    (table_count(desk->table, FILES) || table_count(desk->table, WRITES))) {
		g_autofree char *asked = asked_by(reader);
		use->private = reads_private_files(use, asked);
	}
	if (use->private)
		g_ptr_array_set_size(use->hidden, 0);
	return use;
}

void
private_use_free(PrivateUse *use)
{
	if (use->key)
		start_search(use->desk, use->key);
	g_ptr_array_unref(use->listed);
	g_ptr_array_unref(use->projects);
	g_ptr_array_unref(use->hidden);
	json_decref(use->roots);
	g_free(use->keeper);
	g_free(use->key);
	g_free(use);
}

bool
private_use_is_private(const PrivateUse *use)
{
	return use->private;
}

const char *const *
private_use_hidden(const PrivateUse *use)
{
	static const char *const none[] = { NULL };
	return use->hidden->len ? (const char *const *)use->hidden->pdata : none;
}

void
private_use_set_private(PrivateUse *use)
{
	use->private = true;
	if (use->key || !use->since || !json_array_size(use->roots))
		return;
	g_autofree char *id = id_new(desk_now(use->desk));
	use->key = g_strconcat(WRITES, id, NULL);
	store_put(use->desk->store, use->key,
	    json_pack("{sO sI ss*}", "roots", use->roots, "since", (json_int_t)use->since,
	        "keeper", use->keeper));
}

void
private_use_begin(PrivateUse *use, const json_t *projects)
{
	if (projects)
		json_array_clear(use->roots);
	for (size_t i = 0; i < json_array_size(projects); i++) {
		g_autofree char *root = encode_path(use->desk->private_files,
		    json_string_value(json_array_get(projects, i)));
		strings_add(use->roots, root);
	}
	use->since = file_times_before();
	if (use->private)
		private_use_set_private(use);
}

bool
private_use_update(PrivateUse *use)
{
	if (!use->private && reads_private_files(use, NULL))
		private_use_set_private(use);
	return use->private;
}

/* Rows of WRITES are left by a daemon that stopped while such a program ran. */
static bool
start(Desk *desk, G_GNUC_UNUSED GError **err)
{
	desk->private_files = g_new(PrivateFiles, 1);
	*desk->private_files = (PrivateFiles){ sandbox_resolve(desk->path, "."),
		workdir_root(desk->path), g_ptr_array_new_with_free_func(search_free) };
	g_autoptr(GPtrArray) rows = table_rows(desk->table, WRITES, 0);
	for (guint i = 0; i < rows->len; i++)
		start_search(desk, ((const Row *)rows->pdata[i])->key);
	return true;
}

static bool
busy(Desk *desk)
{
	return desk->private_files->searches->len > 0;
}

static void
stop(Desk *desk)
{
	g_ptr_array_unref(desk->private_files->searches);
	g_free(desk->private_files->desk);
	g_free(desk->private_files->work);
	g_clear_pointer(&desk->private_files, g_free);
}

const Part private_files_part = { .start = start, .busy = busy, .stop = stop };
