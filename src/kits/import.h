/*
 * import.h - what another agent's folder holds, as an addition to a desk.
 *
 * The folder is only read. Whatever is in the desk already stays, so importing again
 * adds only what is new.
 */
#pragma once

#include "base/clock.h"
#include "kits/addition.h"

typedef struct {
	Addition *addition;
	const char *dir;   /* absolute */
	const char *agent; /* "OpenClaw" or "Hermes", once it is known */
	GTimeZone *zone;   /* the desk's */
	Time now;

	/* For the owner to read. */
	GString *standing; /* the texts that are now in every run */
	GString *skills;
	GString *timers;
	size_t notes;
} Import;

/* Each is false, with no error, if dir is not that agent's. */
bool import_openclaw(Import *import, GError **err);
bool import_hermes(Import *import, GError **err);

/* The rest is for those two. Paths are absolute, and a missing file is passed over. */

/* Appends a persona or rules to the instructions. */
bool import_instructions(Import *import, const char *path, GError **err);

/* Makes a note that is in every run. */
void import_standing_note(Import *import, const char *path);

/* Makes stamped notes of the files in a folder, since they may quote strangers. */
void import_daily_notes(Import *import, const char *dir);

void import_skills(Import *import, const char *dir);

/* text, with a mark for each secret, key or password. name is its, for the owner. */
char *import_redact(Import *import, const char *text, const char *name);

/* The text of a file, redacted; or NULL. */
char *import_read(Import *import, const char *path);

/* The array under "jobs" in a JSON file; an empty one if there is no file. */
json_t *import_read_jobs(const char *path, GError **err);

/* Names each of these entries of the folder that is there as left out, with why. */
void import_mention(Import *import, const char *const entries[][2]);

/* A scheduled job. It has one of cron, every and at. */
typedef struct {
	const char *id, *name, *text;
	bool disabled;
	const char *cron;
	int seconds_field; /* where a cron of six fields has its seconds */
	const char *zone;  /* of cron; NULL is this machine's */
	GTimeSpan every;
	Time start; /* any one slot of every, or 0 */
	Time at;
	const char *obstacle; /* why it cannot become a timer, or NULL */
} ImportedJob;

/* Makes a paused timer of it. */
void import_job(Import *import, const ImportedJob *job);
