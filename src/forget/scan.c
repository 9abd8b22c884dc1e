#include "forget/scan.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/file.h"
#include "base/layout.h"

/* As much as the store will compare before it replaces a file. */
#define FILE_LIMIT (256 * MIB)

typedef void Visit(ForgetScan *traces, const char *path, GBytes *bytes);

static void
copy_free(void *data)
{
	Copy *copy = data;
	g_free(copy->path);
	g_bytes_unref(copy->before);
	g_bytes_unref(copy->after);
	g_free(copy);
}

static GStrv
lines_of(GBytes *bytes)
{
	return g_strsplit(g_bytes_get_data(bytes, NULL), "\n", -1);
}

static json_t *
record_of(const char *line)
{
	return json_from_text(line, strlen(line), NULL);
}

static void
learn_all(Matcher *phrases, const json_t *texts)
{
	for (size_t i = 0; i < json_array_size(texts); i++)
		matcher_learn(phrases, json_string_value(json_array_get(texts, i)) ?: "");
}

/* What owner and agent said to each other, without the daemon's framing. */
static void
learn_transcript(Matcher *phrases, GBytes *transcript)
{
	g_auto(GStrv) lines = lines_of(transcript);
	g_autoptr(json_t) said = json_array();
	for (char **line = lines; *line; line++) {
		g_autoptr(json_t) record = record_of(*line);
		json_array_extend(said, json_object_get(record, "owner"));
		if (field_is(record, "type", "message") &&
		    !field_is(record, "kind", "notice"))
			json_array_append(said, json_object_get(record, "text"));
	}
	g_autofree char *text = strings_join(said, "\n");
	matcher_learn(phrases, text);
}

ForgetScan *
forget_scan_new(int root, const char *path, GError **err)
{
	g_autoptr(GError) problem = NULL;
	GBytes *content = file_read_beneath(root, path, FILE_LIMIT, &problem);
	if (!content && !error_is_missing(problem)) {
		g_propagate_error(err, g_steal_pointer(&problem));
		return NULL;
	}
	ForgetScan *traces = g_new(ForgetScan, 1);
	*traces = (ForgetScan){ root, g_strdup(path), content, matcher_new(),
		g_ptr_array_new_with_free_func(copy_free),
		g_ptr_array_new_with_free_func(g_free),
		g_ptr_array_new_with_free_func(g_free) };
	if (content && g_str_has_prefix(path, THREADS_DIR "/"))
		learn_transcript(traces->phrases, content);
	else if (content)
		matcher_learn_note(traces->phrases, content);
	return traces;
}

void
forget_scan_free(ForgetScan *traces)
{
	g_free(traces->path);
	g_bytes_unref(traces->content);
	matcher_free(traces->phrases);
	g_ptr_array_unref(traces->found);
	g_ptr_array_unref(traces->elsewhere);
	g_ptr_array_unref(traces->requests);
	g_free(traces);
}

static void
walk(ForgetScan *traces, const char *folder, Visit *visit, const char *except)
{
	g_autoptr(GPtrArray) names = file_list(traces->root, folder);
	for (guint i = 0; i < names->len; i++) {
		g_autofree char *path = g_build_filename(folder, names->pdata[i], NULL);
		struct stat status;
		if (g_str_equal(path, traces->path) || g_strcmp0(path, except) == 0 ||
		    fstatat(traces->root, path, &status, AT_SYMLINK_NOFOLLOW) < 0)
			continue;
		if (S_ISDIR(status.st_mode)) {
			walk(traces, path, visit, except);
			continue;
		}
		g_autoptr(GBytes) bytes =
		    file_read_beneath(traces->root, path, FILE_LIMIT, NULL);
		if (bytes)
			visit(traces, path, bytes);
		else if (S_ISREG(status.st_mode))
			g_ptr_array_add(
			    traces->elsewhere, g_strconcat(path, " (not read)", NULL));
	}
}

/* A note is often a paraphrase of the owner's words, in the run that wrote it. */
static void
learn_sources(ForgetScan *traces, G_GNUC_UNUSED const char *path, GBytes *bytes)
{
	g_auto(GStrv) lines =
	    strstr(g_bytes_get_data(bytes, NULL), "\"changed\"") ? lines_of(bytes) : NULL;
	g_autoptr(json_t) said = json_array();
	for (char **line = lines; lines && *line; line++) {
		g_autoptr(json_t) record = record_of(*line);
		json_array_extend(said, json_object_get(record, "owner"));
		if (strings_have(json_object_get(record, "changed"), traces->path))
			learn_all(traces->phrases, said);
		if (field_is(record, "type", "end"))
			json_array_clear(said);
	}
}

static void
add_copy(ForgetScan *traces, const char *path, GBytes *before, GBytes *after)
{
	Copy copy = { g_strdup(path), g_bytes_ref(before), after };
	g_ptr_array_add(traces->found, g_memdup2(&copy, sizeof copy));
}

static bool
is_whole(const ForgetScan *traces, GBytes *bytes)
{
	return traces->content && g_bytes_get_size(bytes) &&
	    g_bytes_equal(bytes, traces->content);
}

static void
blot_file(ForgetScan *traces, const char *path, GBytes *bytes)
{
	g_autoptr(json_t) json = g_str_has_suffix(path, ".json")
	    ? json_from_text(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), NULL)
	    : NULL;
	GBytes *after = NULL;
	if (is_whole(traces, bytes) && !g_str_has_prefix(path, INBOX_DIR "/cur/"))
		add_copy(traces, path, bytes, NULL);
	else if (g_str_has_prefix(path, PROMPTS_DIR "/") && json)
		after = matcher_redact_json(traces->phrases, json)
		    ? bytes_take_text(json_to_text(json))
		    : NULL;
	else
		after = matcher_redact(traces->phrases, bytes);
	if (after)
		add_copy(traces, path, bytes, after);
}

static bool
prompt_changes(const ForgetScan *traces, const char *digest)
{
	g_autofree char *path =
	    digest ? g_strdup_printf(PROMPTS_DIR "/%s.json", digest) : NULL;
	for (guint i = 0; path && i < traces->found->len; i++) {
		const Copy *copy = traces->found->pdata[i];
		if (!g_str_has_prefix(copy->path, PROMPTS_DIR "/"))
			break;
		if (g_str_equal(copy->path, path))
			return true;
	}
	return false;
}

/*
 * A model's reasoning is bound to all that came before it, and may hold the text
 * in a form that we cannot read: after any change, every "raw" goes.
 */
static void
blot_transcript(ForgetScan *traces, const char *path, GBytes *bytes)
{
	g_auto(GStrv) lines = lines_of(bytes);
	bool changed = false;
	for (char **line = lines; *line; line++) {
		g_autoptr(json_t) record = record_of(*line);
		g_autoptr(GBytes) text = bytes_take_text(g_steal_pointer(line));
		if (record) {
			changed |= matcher_redact_json(traces->phrases, record) ||
			    prompt_changes(traces, field_str(record, "prompt"));
			json_object_del(record, "raw");
			*line = json_to_text(record);
		} else {
			g_autoptr(GBytes) blotted = matcher_redact(traces->phrases, text);
			changed |= blotted != NULL;
			*line =
			    g_strdup(g_bytes_get_data(blotted ? blotted : text, NULL));
		}
	}
	if (changed)
		add_copy(traces, path, bytes, bytes_take_text(g_strjoinv("\n", lines)));
}

static bool
quotes(const ForgetScan *traces, GBytes *bytes)
{
	g_autoptr(GBytes) blotted = matcher_redact(traces->phrases, bytes);
	return blotted || is_whole(traces, bytes);
}

static void
name_file(ForgetScan *traces, const char *path, GBytes *bytes)
{
	if (quotes(traces, bytes))
		g_ptr_array_add(traces->elsewhere, g_strdup(path));
}

static void
name_request(ForgetScan *traces, const char *path, GBytes *bytes)
{
	if (quotes(traces, bytes))
		g_ptr_array_add(traces->requests, g_strdup(path));
}

void
forget_scan_search(ForgetScan *traces)
{
	static const struct {
		const char *folder;
		Visit *visit;
		const char *except;
	} places[] = {
		{ THREADS_DIR, learn_sources, NULL },
		{ PROMPTS_DIR, blot_file, NULL }, /* first, for prompt_changes() */
		{ THREADS_DIR, blot_transcript, NULL },
		{ MEDIA_DIR, blot_file, NULL },
		{ OUTBOX_DIR, blot_file, NULL },
		{ INBOX_DIR "/cur", blot_file, NULL },
		{ INBOX_DIR "/dead", blot_file, NULL },
		{ KEPT_DIR, blot_file, NULL },
		{ "memory/sent", blot_file, NULL },
		{ "approvals/closed", blot_file, NULL },
		{ "approvals", name_request, "approvals/closed" },
		{ "memory", name_file, "memory/sent" },
		{ "timers", name_file, NULL },
		{ "work", name_file, KEPT_DIR },
		{ INBOX_DIR "/new", name_file, NULL },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(places); i++)
		walk(traces, places[i].folder, places[i].visit, places[i].except);
}
