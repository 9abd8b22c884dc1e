#include "state/replay.h"

#include "base/error.h"

bool
replay_can_start_at(const json_t *session)
{
	return json_object_get(session, "past") || json_object_get(session, "carried");
}

static bool
is_start(const json_t *session, G_GNUC_UNUSED void *data)
{
	return replay_can_start_at(session);
}

static bool
fail_at(Transcript *transcript, off_t offset, GError **err)
{
	size_t number = 1, size = 0;
	transcript_seek(transcript, 0);
	while (
	    transcript_offset(transcript) < offset && transcript_line(transcript, &size))
		number++;
	return fail(err, EX_DATAERR, "line %zu: not a record that fits there", number);
}

bool
replay_transcript(Transcript *transcript, off_t end, Thread *thread, GError **err)
{
	off_t at = transcript_find_back(transcript, end, "session", is_start, NULL);
	transcript_seek(transcript, MAX(at, 0));
	while ((at = transcript_offset(transcript)) < end) {
		size_t size = 0;
		const char *line = transcript_line(transcript, &size);
		g_autoptr(json_t) record = line ? json_from_text(line, size, NULL) : NULL;
		if (!record || !thread_apply(thread, record))
			return transcript_check(transcript, err) &&
			    fail_at(transcript, at, err);
	}
	return transcript_check(transcript, err);
}
