/*
 * note_sync.h - keep the note index in step with the files in memory/.
 *
 * Edits are only noted as they come, and applied when the index is needed. A desk too
 * large for a quick look is scanned on a thread; until that ends, the index has the
 * paths that were last saved.
 */
#pragma once

#include "daemon/desk/desk.h"
#include "memory/note_index.h"

typedef struct NoteSync NoteSync;

/* scanned is called when a scan's thread has ended, and there is more to apply. */
NoteSync *note_sync_new(Desk *desk, void (*scanned)(Desk *desk));
void note_sync_free(NoteSync *sync);

/* Something has changed at path or, if it is NULL, anywhere. False if that is no matter.
 */
bool note_sync_notify(NoteSync *sync, const char *path, bool folder);
/* Applies what was noted. Returns whether there was anything. */
bool note_sync_apply(NoteSync *sync);

const NoteIndex *note_sync_index(const NoteSync *sync);
bool note_sync_is_busy(const NoteSync *sync);
