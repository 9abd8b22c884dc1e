/*
 * maildir.h - watch someone else's Maildir for mail, without changing it.
 *
 * A mail is announced whenever it is come across: by each scan, and each time
 * that it is renamed. Its unique name is the same every time. A scan takes many
 * turns of the loop, so that a large folder holds nothing up.
 */
#pragma once

#include "sys/watch.h"

typedef struct Maildir Maildir;

typedef struct {
	/* path is absolute. */
	void (*found)(const char *unique, const char *path, void *data);
	/*
	 * All that was there at the scan's start has been announced, unless err is set.
	 */
	void (*scanned)(const GError *err, void *data);
	void *data;
} MaildirListener;

Maildir *maildir_new(Watch *watch, const char *path, MaildirListener listener);
void maildir_free(Maildir *maildir);

/* Makes a start at once. Later scans happen by themselves, where they are needed. */
void maildir_scan(Maildir *maildir);

bool maildir_is_scanning(const Maildir *maildir);
