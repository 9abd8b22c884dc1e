#include "forget/scan.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/file.h"
#include "base/front.h"
#include "base/layout.h"
#include "base/text.h"
#include "forget/attachments.h"
#include "memory/place.h"

/* As much as the store will compare before it replaces a file. */
#define FILE_LIMIT (256 * MIB)

typedef void FileVisitor(ForgetScan *scan, const char *path, GBytes *bytes);

static void
redaction_free(void *data)
{
	Redaction *redaction = data;
	g_free(redaction->path);
	g_bytes_unref(redaction->before);
	g_bytes_unref(redaction->after);
	g_free(redaction);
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
learn_all(Matcher *matcher, const json_t *texts)
{
	for (size_t i = 0; i < json_array_size(texts); i++)
		matcher_learn(matcher, json_string_value(json_array_get(texts, i)) ?: "");
}

/* What owner and agent said to each other, without the daemon's framing. */
static void
learn_transcript(Matcher *matcher, GBytes *transcript)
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
	matcher_learn(matcher, text);
}

static void walk(
    ForgetScan *scan, const char *folder, FileVisitor *visit, const char *except);
static void take_version(ForgetScan *scan, const char *path, GBytes *bytes);

ForgetScan *
forget_scan_new(int root, const char *path, GError **err)
{
	g_autoptr(GError) problem = NULL;
	GBytes *content = file_read_beneath(root, path, FILE_LIMIT, &problem);
	if (!content && !error_is_missing(problem)) {
		g_propagate_error(err, g_steal_pointer(&problem));
		return NULL;
	}
	ForgetScan *scan = g_new(ForgetScan, 1);
	*scan = (ForgetScan){ root, g_strdup(path), content, matcher_new(),
		g_ptr_array_new_with_free_func(redaction_free),
		g_ptr_array_new_with_free_func(g_free),
		g_ptr_array_new_with_free_func(g_free),
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
		.attachments = NULL };
	bool transcript = content && g_str_has_prefix(path, THREADS_DIR "/");
	scan->attachments = transcript ? attachments_of(root, content) : json_array();
	scan->shared = g_ptr_array_new_with_free_func(g_free);
	if (transcript)
		learn_transcript(scan->matcher, content);
	else if (content)
		matcher_learn_note(scan->matcher, content);
	g_autofree char *versions = place_versions(path);
	if (versions)
		walk(scan, versions, take_version, NULL);
	return scan;
}

void
forget_scan_free(ForgetScan *scan)
{
	g_free(scan->path);
	g_bytes_unref(scan->content);
	matcher_free(scan->matcher);
	g_ptr_array_unref(scan->found);
	g_ptr_array_unref(scan->elsewhere);
	g_ptr_array_unref(scan->requests);
	g_hash_table_unref(scan->unrelated);
	json_decref(scan->attachments);
	g_ptr_array_unref(scan->shared);
	g_free(scan);
}

static bool
is_excepted(const char *path, const char *except)
{
	return g_strcmp0(path, except) == 0 ||
	    (g_strcmp0(except, KEPT_DIR) == 0 && g_str_equal(path, PRIVATE_KEPT_DIR));
}

static void
walk(ForgetScan *scan, const char *folder, FileVisitor *visit, const char *except)
{
	g_autoptr(GPtrArray) names = file_list(scan->root, folder);
	for (guint i = 0; i < names->len; i++) {
		g_autofree char *path = g_build_filename(folder, names->pdata[i], NULL);
		struct stat status;
		if (g_str_equal(path, scan->path) || is_excepted(path, except) ||
		    fstatat(scan->root, path, &status, AT_SYMLINK_NOFOLLOW) < 0)
			continue;
		if (S_ISDIR(status.st_mode)) {
			walk(scan, path, visit, except);
			continue;
		}
		g_autoptr(GBytes) bytes =
		    file_read_beneath(scan->root, path, FILE_LIMIT, NULL);
		if (bytes)
			visit(scan, path, bytes);
		else if (S_ISREG(status.st_mode))
			g_ptr_array_add(
			    scan->elsewhere, g_strconcat(path, " (not read)", NULL));
	}
}

/* A note is often a paraphrase of the owner's words, in the run that wrote it. */
static void
learn_sources(ForgetScan *scan, G_GNUC_UNUSED const char *path, GBytes *bytes)
{
	g_auto(GStrv) lines = lines_of(bytes);
	g_autoptr(json_t) said = json_array();
	for (char **line = lines; lines && *line; line++) {
		g_autoptr(json_t) record = record_of(*line);
		json_array_extend(said, json_object_get(record, "owner"));
		if (strings_have(json_object_get(record, "changed"), scan->path))
			learn_all(scan->matcher, said);
		if (field_is(record, "type", "end"))
			json_array_clear(said);
	}
}

static void
add_redaction(ForgetScan *scan, const char *path, GBytes *before, GBytes *after)
{
	Redaction redaction = { g_strdup(path), g_bytes_ref(before), after };
	g_ptr_array_add(scan->found, g_memdup2(&redaction, sizeof redaction));
}

static void
take_version(ForgetScan *scan, const char *path, GBytes *bytes)
{
	matcher_learn_note(scan->matcher, bytes);
	add_redaction(scan, path, bytes, NULL);
}

static void name_file(ForgetScan *scan, const char *path, GBytes *bytes);

static bool
is_whole(const ForgetScan *scan, GBytes *bytes)
{
	return scan->content && g_bytes_get_size(bytes) &&
	    g_bytes_equal(bytes, scan->content);
}

static void
redact_file(ForgetScan *scan, const char *path, GBytes *bytes)
{
	g_autoptr(json_t) json = g_str_has_suffix(path, ".json")
	    ? json_from_text(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), NULL)
	    : NULL;
	GBytes *after = NULL;
	if (is_whole(scan, bytes) || strings_have(scan->attachments, path))
		add_redaction(scan, path, bytes, NULL);
	else if (g_str_has_prefix(path, PROMPTS_DIR "/") && json)
		after = matcher_redact_json(scan->matcher, json)
		    ? bytes_take_text(json_to_text(json))
		    : NULL;
	else
		after = matcher_redact(scan->matcher, bytes);
	if (after)
		add_redaction(scan, path, bytes, after);
}

/* A bare answer, such as a number, is related if its thread is. transcript may be NULL.
 */
static bool
is_related(const ForgetScan *scan, const char *text, const char *transcript)
{
	return matcher_is_related(scan->matcher, text) ||
	    (transcript && !g_hash_table_contains(scan->unrelated, transcript));
}

static void
redact_if_related(ForgetScan *scan, const char *path, GBytes *bytes)
{
	const char *text = g_bytes_get_data(bytes, NULL);
	g_autofree char *thread = front_value(text, "thread", 1000);
	g_autofree char *transcript = thread ? layout_transcript(thread) : NULL;
	if (is_whole(scan, bytes) || strings_have(scan->attachments, path) ||
	    is_related(scan, text, transcript))
		redact_file(scan, path, bytes);
	else
		name_file(scan, path, bytes);
}

/* An entry's heading is "TIME KIND ID THREAD", as memory/sent.c writes it. */
static void
redact_sent_log(ForgetScan *scan, const char *path, GBytes *bytes)
{
	g_auto(GStrv) entries = g_strsplit(g_bytes_get_data(bytes, NULL), "\n## ", -1);
	bool changed = false, left = false;
	for (char **entry = entries; *entry; entry++) {
		g_auto(GStrv) head =
		    g_strsplit_set(*entry + strspn(*entry, "# "), " \n", 5);
		g_autofree char *transcript = g_strdup_printf(
		    THREADS_DIR "/%s.jsonl", g_strv_length(head) > 3 ? head[3] : "");
		g_autoptr(GBytes) text = bytes_take_text(g_strdup(*entry));
		g_autoptr(GBytes) redacted = matcher_redact(scan->matcher, text);
		if (redacted && is_related(scan, *entry, transcript)) {
			g_free(*entry);
			*entry = g_strdup(g_bytes_get_data(redacted, NULL));
			changed = true;
		} else if (redacted) {
			left = true;
		}
	}
	if (changed)
		add_redaction(
		    scan, path, bytes, bytes_take_text(g_strjoinv("\n## ", entries)));
	if (left)
		g_ptr_array_add(scan->elsewhere, g_strdup(path));
}

/* What the daemon adds as context is no sign of what a thread is about. */
static bool
record_is_related(const ForgetScan *scan, const char *line, const json_t *record)
{
	if (!field_is(record, "type", "input"))
		return json_object_get(json_object_get(record, "seen"), scan->path) ||
		    matcher_is_related(scan->matcher, line);
	return matcher_is_related(scan->matcher, field_str(record, "text") ?: "");
}

/*
 * The line from which a transcript is left alone: 0 if all of it is on another matter,
 * else the start of an unfinished run that is.
 */
static size_t
first_unrelated(const ForgetScan *scan, char **lines)
{
	size_t count = 0, run = 0, related = 0;
	bool finished = true;
	for (; lines[count]; count++) {
		g_autoptr(json_t) record = record_of(lines[count]);
		if (field_is(record, "type", "input") &&
		    json_object_get(record, "events"))
			run = count;
		if (field_is(record, "type", "state"))
			finished = text_is_among(
			    field_str(record, "to") ?: "", "completed failed cancelled");
		else if (record_is_related(scan, lines[count], record))
			related = count + 1;
	}
	return !related ? 0 : !finished && related <= run ? run : count;
}

/* Sets *left if the record has a match that stays. */
static bool
redact_context(const ForgetScan *scan, json_t *record, bool *left)
{
	g_autoptr(json_t) context = json_pack("[O*]", json_object_get(record, "context"));
	bool changed = matcher_redact_json(scan->matcher, context);
	g_autoptr(json_t) rest = json_deep_copy(record);
	*left |= matcher_redact_json(scan->matcher, rest);
	return changed;
}

static bool
prompt_changes(const ForgetScan *scan, const char *digest)
{
	g_autofree char *path =
	    digest ? g_strdup_printf(PROMPTS_DIR "/%s.json", digest) : NULL;
	for (guint i = 0; path && i < scan->found->len; i++) {
		const Redaction *redaction = scan->found->pdata[i];
		if (g_str_has_prefix(redaction->path, THREADS_DIR "/"))
			break;
		if (g_str_equal(redaction->path, path))
			return true;
	}
	return false;
}

/*
 * A model's reasoning is bound to all that came before it, and may hold the text
 * in a form that we cannot read: after any change, every "raw" goes.
 */
static void
redact_transcript(ForgetScan *scan, const char *path, GBytes *bytes)
{
	g_auto(GStrv) lines = lines_of(bytes);
	bool changed = false, left = false;
	char **unrelated = lines + first_unrelated(scan, lines);
	for (char **line = lines; *line; line++) {
		g_autoptr(json_t) record = record_of(*line);
		g_autoptr(GBytes) text = bytes_take_text(g_steal_pointer(line));
		if (record) {
			changed |= line < unrelated
			    ? matcher_redact_json(scan->matcher, record)
			    : redact_context(scan, record, &left);
			changed |= prompt_changes(scan, field_str(record, "prompt"));
			json_object_del(record, "raw");
			*line = json_to_text(record);
		} else {
			g_autoptr(GBytes) redacted = matcher_redact(scan->matcher, text);
			changed |= redacted != NULL;
			*line =
			    g_strdup(g_bytes_get_data(redacted ? redacted : text, NULL));
		}
	}
	if (changed)
		add_redaction(
		    scan, path, bytes, bytes_take_text(g_strjoinv("\n", lines)));
	if (unrelated == lines || left)
		g_hash_table_add(scan->unrelated, g_strdup(path));
	if (left)
		g_ptr_array_add(scan->elsewhere, g_strdup(path));
}

static bool
quotes(const ForgetScan *scan, GBytes *bytes)
{
	g_autoptr(GBytes) redacted = matcher_redact(scan->matcher, bytes);
	return redacted || is_whole(scan, bytes);
}

static void
name_file(ForgetScan *scan, const char *path, GBytes *bytes)
{
	if (quotes(scan, bytes))
		g_ptr_array_add(scan->elsewhere, g_strdup(path));
}

static void
name_request(ForgetScan *scan, const char *path, GBytes *bytes)
{
	bool related = matcher_is_related(scan->matcher, g_bytes_get_data(bytes, NULL));
	if (quotes(scan, bytes))
		g_ptr_array_add(
		    related ? scan->requests : scan->elsewhere, g_strdup(path));
}

static void
spare_attachments(ForgetScan *scan, G_GNUC_UNUSED const char *path, GBytes *bytes)
{
	attachments_spare(scan->attachments, bytes, scan->shared);
}

void
forget_scan_search(ForgetScan *scan)
{
	g_autofree char *versions = place_versions(scan->path);
	const struct {
		const char *folder;
		FileVisitor *visit;
		const char *except;
	} places[] = {
		{ THREADS_DIR, learn_sources, NULL },
		{ PROMPTS_DIR, redact_file, NULL }, /* first, for prompt_changes() */
		{ THREADS_DIR, redact_transcript, NULL },
		{ MEDIA_DIR, redact_file, NULL },
		{ OUTBOX_DIR, redact_if_related, NULL },
		{ INBOX_DIR "/cur", name_file, NULL },
		{ INBOX_DIR "/dead", redact_if_related, NULL },
		{ KEPT_DIR, redact_if_related, NULL },
		{ PRIVATE_KEPT_DIR, redact_if_related, NULL },
		{ "memory/sent", redact_sent_log, NULL },
		{ "approvals/closed", redact_if_related, NULL },
		{ VERSIONS_DIR, redact_if_related, versions },
		{ "approvals", name_request, "approvals/closed" },
		{ "memory", name_file, "memory/sent" },
		{ "timers", name_file, NULL },
		{ "work", name_file, KEPT_DIR },
		{ INBOX_DIR "/new", name_file, NULL },
	};
	if (json_array_size(scan->attachments)) {
		walk(scan, THREADS_DIR, spare_attachments, NULL);
		walk(scan, MEMORY_DIR, spare_attachments, "memory/sent");
		walk(scan, "timers", spare_attachments, NULL);
	}
	for (size_t i = 0; i < G_N_ELEMENTS(places); i++)
		walk(scan, places[i].folder, places[i].visit, places[i].except);
}
