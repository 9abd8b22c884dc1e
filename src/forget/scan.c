#include "forget/scan.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/file.h"
#include "base/front.h"
#include "base/id.h"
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
	g_autofree char *id = id_random(ID_LENGTH);
	*scan = (ForgetScan){ .root = root,
		.path = g_strdup(path),
		.content = content,
		.matcher = matcher_new(),
		.found = g_ptr_array_new_with_free_func(redaction_free),
		.elsewhere = g_ptr_array_new_with_free_func(g_free),
		.requests = g_ptr_array_new_with_free_func(g_free),
		.rewritten = g_ptr_array_new(),
		.transcripts = g_hash_table_new_full(
		    g_str_hash, g_str_equal, NULL, (GDestroyNotify)transcript_scan_free),
		.clear = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
		.drafts = g_strconcat(CACHE_DIR "/forget.", id, ".", NULL) };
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
	g_ptr_array_unref(scan->rewritten);
	g_hash_table_unref(scan->transcripts);
	g_hash_table_unref(scan->clear);
	g_free(scan->drafts);
	json_decref(scan->attachments);
	g_ptr_array_unref(scan->shared);
	g_free(scan);
}

bool
forget_scan_is_current(const ForgetScan *scan)
{
	g_autoptr(GBytes) now =
	    file_read_beneath(scan->root, scan->path, FILE_LIMIT, NULL);
	return now && scan->content ? g_bytes_equal(now, scan->content)
	                            : now == scan->content;
}

static guint
count_findings(const ForgetScan *scan)
{
	return scan->found->len + scan->elsewhere->len + scan->requests->len;
}

/* Passes over a file that is as it was when this visitor found nothing in it. */
static void
visit_file(
    ForgetScan *scan, const char *path, const struct stat *status, FileVisitor *visit)
{
	gint64 stamp[] = { (gint64)status->st_ino, status->st_size,
		time_from_timespec(status->st_ctim) };
	g_autofree char *key = g_strdup_printf("%p %s", (void *)visit, path);
	const void *known = g_hash_table_lookup(scan->clear, key);
	if (known && memcmp(known, stamp, sizeof stamp) == 0)
		return;
	guint before = count_findings(scan);
	g_autoptr(GBytes) bytes = file_read_beneath(scan->root, path, FILE_LIMIT, NULL);
	if (bytes)
		visit(scan, path, bytes);
	else if (S_ISREG(status->st_mode) && file_exists(scan->root, path))
		g_ptr_array_add(scan->elsewhere, g_strconcat(path, " (not read)", NULL));
	if (count_findings(scan) == before)
		g_hash_table_insert(
		    scan->clear, g_steal_pointer(&key), g_memdup2(stamp, sizeof stamp));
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
		if (S_ISDIR(status.st_mode))
			walk(scan, path, visit, except);
		else
			visit_file(scan, path, &status, visit);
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
	const TranscriptScan *thread =
	    transcript ? g_hash_table_lookup(scan->transcripts, transcript) : NULL;
	return matcher_is_related(scan->matcher, text) ||
	    (transcript && (!thread || (thread->related && !thread->left)));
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

/* The transcripts that are not as they were at the last search; drops those that are
 * gone. */
static GPtrArray *
list_transcripts(ForgetScan *scan, bool drafting)
{
	g_autoptr(GHashTable) before = scan->transcripts;
	scan->transcripts = g_hash_table_new_similar(before);
	GPtrArray *stale = g_ptr_array_new();
	g_autoptr(GPtrArray) names = file_list(scan->root, THREADS_DIR);
	for (guint i = 0; i < names->len; i++) {
		g_autofree char *path =
		    g_strconcat(THREADS_DIR "/", names->pdata[i], NULL);
		struct stat status;
		if (g_str_equal(path, scan->path) ||
		    fstatat(scan->root, path, &status, AT_SYMLINK_NOFOLLOW) < 0 ||
		    !S_ISREG(status.st_mode))
			continue;
		TranscriptScan *each = g_hash_table_lookup(before, path);
		g_hash_table_steal(before, path);
		each = each ? each : transcript_scan_new(scan->root, path);
		g_hash_table_insert(scan->transcripts, each->path, each);
		if (each->inode != status.st_ino || each->scanned != status.st_size ||
		    (drafting && each->changed && !each->draft))
			g_ptr_array_add(stale, each);
	}
	return stale;
}

/* A new phrase may be in any file, so all is searched again. */
static void
start_over(ForgetScan *scan, GPtrArray *stale)
{
	scan->phrases = matcher_size(scan->matcher);
	g_hash_table_remove_all(scan->clear);
	g_ptr_array_set_size(stale, 0);
	GHashTableIter each;
	g_hash_table_iter_init(&each, scan->transcripts);
	for (void *transcript; g_hash_table_iter_next(&each, NULL, &transcript);) {
		transcript_scan_reset(transcript);
		g_ptr_array_add(stale, transcript);
	}
}

static json_t *
changed_prompts(const ForgetScan *scan)
{
	json_t *digests = json_array();
	for (guint i = 0; i < scan->found->len; i++) {
		const char *name = path_within(
		    ((const Redaction *)scan->found->pdata[i])->path, PROMPTS_DIR);
		if (name)
			json_array_append_new(
			    digests, json_stringn(name, strcspn(name, ".")));
	}
	return digests;
}

static int
sources_last(const void *a, const void *b)
{
	const TranscriptScan *x = *(TranscriptScan *const *)a,
	                     *y = *(TranscriptScan *const *)b;
	return x->source != y->source ? x->source - y->source : strcmp(x->path, y->path);
}

static void
collect_transcripts(ForgetScan *scan)
{
	GHashTableIter each;
	g_hash_table_iter_init(&each, scan->transcripts);
	for (void *value; g_hash_table_iter_next(&each, NULL, &value);) {
		TranscriptScan *transcript = value;
		if (transcript->changed)
			g_ptr_array_add(scan->rewritten, transcript);
		if (transcript->left)
			g_ptr_array_add(scan->elsewhere, g_strdup(transcript->path));
	}
	g_ptr_array_sort(scan->rewritten, sources_last);
}

static bool
search_transcripts(ForgetScan *scan, bool drafting, GError **err)
{
	ForgetTarget target = { scan->root, scan->path, scan->matcher, NULL,
		drafting ? scan->drafts : NULL };
	g_autofree char *versions = place_versions(scan->path);
	if (versions)
		walk(scan, versions, take_version, NULL);
	g_autoptr(GPtrArray) stale = list_transcripts(scan, drafting);
	for (guint i = 0; i < stale->len; i++)
		if (!transcript_scan_learn(stale->pdata[i], &target, err))
			return false;
	if (scan->phrases != matcher_size(scan->matcher))
		start_over(scan, stale);

	walk(scan, PROMPTS_DIR, redact_file, NULL);
	g_autoptr(json_t) prompts = changed_prompts(scan);
	target.prompts = prompts;
	for (guint i = 0; i < stale->len; i++)
		if (!transcript_scan_run(stale->pdata[i], &target, err))
			return false;
	collect_transcripts(scan);
	return true;
}

bool
forget_scan_search(ForgetScan *scan, SearchPurpose purpose, GError **err)
{
	g_autofree char *versions = place_versions(scan->path);
	const struct {
		const char *folder;
		FileVisitor *visit;
		const char *except;
	} places[] = {
		{ MEDIA_DIR, redact_file, NULL },
		{ OUTBOX_DIR, redact_if_related, NULL },
		{ INBOX_DIR "/cur", name_file, NULL },
		{ INBOX_DIR "/dead", redact_if_related, NULL },
		{ WATCHED_DIR, redact_if_related, NULL },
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
	GPtrArray *findings[] = { scan->found, scan->elsewhere, scan->requests,
		scan->rewritten };
	for (size_t i = 0; i < G_N_ELEMENTS(findings); i++)
		g_ptr_array_set_size(findings[i], 0);
	if (!search_transcripts(scan, purpose != SEARCH_TO_LIST, err))
		return false;
	if (json_array_size(scan->attachments)) {
		walk(scan, THREADS_DIR, spare_attachments, NULL);
		walk(scan, MEMORY_DIR, spare_attachments, "memory/sent");
		walk(scan, "timers", spare_attachments, NULL);
	}
	for (size_t i = 0; i < G_N_ELEMENTS(places); i++)
		if (purpose != SEARCH_TO_APPLY || places[i].visit != name_file)
			walk(scan, places[i].folder, places[i].visit, places[i].except);
	return true;
}
