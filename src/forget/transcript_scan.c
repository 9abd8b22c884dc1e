#include "forget/transcript_scan.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/id.h"
#include "base/json_lead.h"
#include "base/text.h"

TranscriptScan *
transcript_scan_new(int root, const char *path)
{
	TranscriptScan scan = { .path = g_strdup(path), .scanned = -1, .root = root };
	return g_memdup2(&scan, sizeof scan);
}

void
transcript_scan_reset(TranscriptScan *scan)
{
	if (scan->draft)
		unlinkat(scan->root, scan->draft, 0);
	g_clear_pointer(&scan->draft, g_free);
	scan->related = scan->changed = scan->left = scan->left_settled = false;
	scan->settled = scan->draft_settled = 0;
	scan->scanned = -1;
}

void
transcript_scan_free(TranscriptScan *scan)
{
	transcript_scan_reset(scan);
	g_free(scan->path);
	g_free(scan);
}

static Transcript *
open_transcript(TranscriptScan *scan, GError **err)
{
	Transcript *transcript = transcript_open(scan->root, scan->path, err);
	if (transcript &&
	    (transcript_inode(transcript) != scan->inode ||
	        transcript_size(transcript) < scan->scanned)) {
		transcript_scan_reset(scan);
		scan->inode = transcript_inode(transcript);
		scan->learnt = 0;
	}
	return transcript;
}

/* Retention may have removed it, which is no failure. The next search drops it. */
static bool
is_gone(const TranscriptScan *scan, GError **err)
{
	bool gone = !file_exists(scan->root, scan->path);
	if (gone)
		g_clear_error(err);
	return gone;
}

/* These are the bulk of a transcript, and hold neither the owner's words nor a change. */
static bool
is_models(const char *line, size_t size)
{
	return json_leads_with(line, size, "type", "reply") ||
	    json_leads_with(line, size, "type", "message");
}

bool
transcript_scan_learn(TranscriptScan *scan, const ForgetTarget *target, GError **err)
{
	g_autoptr(Transcript) transcript = open_transcript(scan, err);
	if (!transcript)
		return is_gone(scan, err);
	transcript_seek(transcript, scan->learnt);
	g_autoptr(json_t) said = json_array();
	size_t size = 0;
	for (const char *line; (line = transcript_line(transcript, &size));) {
		g_autoptr(json_t) record =
		    is_models(line, size) ? NULL : json_from_text(line, size, NULL);
		json_array_extend(said, json_object_get(record, "owner"));
		if (strings_have(json_object_get(record, "changed"), target->path)) {
			scan->source = true;
			for (size_t i = 0; i < json_array_size(said); i++)
				matcher_learn(target->matcher,
				    json_string_value(json_array_get(said, i)) ?: "");
		}
		if (field_is(record, "type", "end")) {
			json_array_clear(said);
			scan->learnt = transcript_offset(transcript);
		}
	}
	return transcript_check(transcript, err);
}

/* What the daemon adds as context is no sign of what a thread is about. */
static bool
record_is_related(const ForgetTarget *target, const char *line, const json_t *record)
{
	if (!field_is(record, "type", "input"))
		return json_object_get(json_object_get(record, "seen"), target->path) ||
		    matcher_is_related(target->matcher, line);
	return matcher_is_related(target->matcher, field_str(record, "text") ?: "");
}

/* Whether any line in [from, to) is related. Sets *finished by the states among them. */
static bool
any_is_related(const ForgetTarget *target, Transcript *transcript, off_t from, off_t to,
    bool *finished)
{
	bool related = false;
	size_t size = 0;
	transcript_seek(transcript, from);
	for (const char *line; transcript_offset(transcript) < to &&
	     (!related || finished) && (line = transcript_line(transcript, &size));) {
		g_autoptr(json_t) record = json_from_text(line, size, NULL);
		if (!field_is(record, "type", "state"))
			related = related || record_is_related(target, line, record);
		else if (finished)
			*finished = text_is_among(
			    field_str(record, "to") ?: "", "completed failed cancelled");
	}
	return related;
}

static bool
begins_run(const json_t *input, G_GNUC_UNUSED void *data)
{
	return json_object_get(input, "events");
}

/* One pass over the lines from scan->settled on. */
typedef struct {
	TranscriptScan *scan;
	const ForgetTarget *target;
	Transcript *transcript;
	off_t last_run;  /* where it begins */
	off_t unrelated; /* from here on, only what the daemon added as context is
	                    redacted */
	FILE *out;       /* or NULL */
} RedactionPass;

static bool
redact_context(const Matcher *matcher, json_t *record, bool *left)
{
	g_autoptr(json_t) context = json_pack("[O*]", json_object_get(record, "context"));
	bool changed = matcher_redact_json(matcher, context);
	g_autoptr(json_t) rest = json_deep_copy(record);
	*left |= matcher_redact_json(matcher, rest);
	return changed;
}

/*
 * A model's reasoning is bound to all that came before it, and may hold the text
 * in a form that we cannot read: after any change, every "raw" goes.
 */
static void
redact_line(const RedactionPass *pass, const char *line, size_t size, bool related)
{
	TranscriptScan *scan = pass->scan;
	const Matcher *matcher = pass->target->matcher;
	g_autoptr(json_t) record = json_from_text(line, size, NULL);
	g_autofree char *text = NULL;
	if (record) {
		scan->changed |= related ? matcher_redact_json(matcher, record)
		                         : redact_context(matcher, record, &scan->left);
		scan->changed |= field_str(record, "prompt") &&
		    strings_have(pass->target->prompts, field_str(record, "prompt"));
		json_object_del(record, "raw");
		text = pass->out ? json_to_text(record) : NULL;
	} else {
		g_autoptr(GBytes) bytes = bytes_take_text(g_strdup(line));
		g_autoptr(GBytes) redacted = matcher_redact(matcher, bytes);
		scan->changed |= redacted != NULL;
		text = g_strdup(g_bytes_get_data(redacted ? redacted : bytes, NULL));
	}
	if (pass->out)
		fprintf(pass->out, "%s\n", text);
}

/* Without out, it stops at the first change if a draft is wanted. */
static void
redact_lines(const RedactionPass *pass)
{
	TranscriptScan *scan = pass->scan;
	Transcript *transcript = pass->transcript;
	scan->left = scan->left_settled;
	transcript_seek(transcript, scan->settled);
	size_t size = 0;
	for (off_t at;
	     (at = transcript_offset(transcript)) < transcript_size(transcript) &&
	     (pass->out || !scan->changed || !pass->target->drafts);) {
		if (at == pass->last_run) {
			scan->settled = at;
			scan->draft_settled = pass->out ? ftello(pass->out) : 0;
			scan->left_settled = scan->left;
		}
		const char *line = transcript_line(transcript, &size);
		if (line) {
			redact_line(pass, line, size, at < pass->unrelated);
			continue;
		}
		if ((line = transcript_torn_line(transcript)))
			redact_line(pass, line, strlen(line), true);
		return;
	}
}

static bool
write_draft(RedactionPass *pass, GError **err)
{
	TranscriptScan *scan = pass->scan;
	if (!scan->draft) {
		g_autofree char *id = id_random(ID_LENGTH);
		scan->draft = g_strconcat(pass->target->drafts, id, NULL);
		scan->settled = scan->draft_settled = 0;
		scan->left_settled = false;
	}
	autoclose int fd = file_open_beneath(scan->root, scan->draft, O_WRONLY | O_CREAT);
	if (fd < 0 || ftruncate(fd, scan->draft_settled) < 0 ||
	    lseek(fd, 0, SEEK_END) < 0 || !(pass->out = fdopen(g_steal_fd(&fd), "w")))
		return fail_errno(err, "write %s", scan->draft);
	redact_lines(pass);
	bool written =
	    fflush(pass->out) == 0 && !ferror(pass->out) && fsync(fileno(pass->out)) == 0;
	return (fclose(pass->out) == 0 && written) ||
	    fail_errno(err, "write %s", scan->draft);
}

/* Own words stay in a thread on another matter, and in an unfinished run that is. */
static void
find_unrelated(RedactionPass *pass)
{
	TranscriptScan *scan = pass->scan;
	Transcript *transcript = pass->transcript;
	off_t size = transcript_size(transcript);
	bool finished = true;
	bool last =
	    any_is_related(pass->target, transcript, pass->last_run, size, &finished);
	if (!scan->related &&
	    (last ||
	        any_is_related(
	            pass->target, transcript, scan->settled, pass->last_run, NULL))) {
		transcript_scan_reset(scan);
		scan->related = true;
	}
	pass->unrelated = !scan->related ? 0 : finished || last ? size : pass->last_run;
}

bool
transcript_scan_run(TranscriptScan *scan, const ForgetTarget *target, GError **err)
{
	g_autoptr(Transcript) transcript = open_transcript(scan, err);
	if (!transcript)
		return is_gone(scan, err);
	off_t size = transcript_size(transcript);
	off_t last_run =
	    transcript_find_back(transcript, size, "input", begins_run, NULL);
	RedactionPass pass = { scan, target, transcript, .last_run = MAX(last_run, 0) };
	find_unrelated(&pass);
	if (!scan->draft)
		redact_lines(&pass);
	scan->scanned = size;
	return (!scan->changed || !target->drafts || write_draft(&pass, err)) &&
	    transcript_check(transcript, err);
}
