/*
 * replay.h - read a transcript into a Thread, at a cost that does not grow with its age.
 *
 * It starts at the last session whose record sums up all earlier lines.
 */
#pragma once

#include "agent/thread.h"
#include "base/transcript.h"

/* Whether the lines before this session's record are of no more use. */
bool replay_can_start_at(const json_t *session);

/* Applies the lines before end to a new thread. EX_DATAERR names a line that makes no
 * sense. */
bool replay_transcript(Transcript *transcript, off_t end, Thread *thread, GError **err);
