/*
 * page_files.h - the files that the owner downloads from the page, and uploads to it.
 */
#pragma once

#include "daemon/desk/desk.h"
#include "web/incoming.h"

/* A whole form, with its files. */
#define LARGEST_UPLOAD (50 * MIB)

/*
 * A file that went with a message, either way. The model or a stranger may have written
 * it, so it is only ever a picture or a download, never a document of the page's origin.
 */
Answer page_files_download(const Desk *desk, const char *path);

/* Stores a form's files in the caller's transaction; returns them as intake.h takes them.
 */
json_t *page_files_store(Desk *desk, const Incoming *incoming);
