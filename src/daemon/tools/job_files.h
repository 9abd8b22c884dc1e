/*
 * job_files.h - a background job's command, output and status, in its thread's folder.
 *
 * Commands can write there, so nothing here follows a link, and nothing is read back
 * but the output. The daemon's own record of a job is its row.
 */
#pragma once

#include "daemon/tools/call.h"

typedef struct {
	int dir, output;
	char *output_path; /* relative to the folder */
} JobFiles;

bool job_files_create(JobFiles *files, const Call *call, const char *name, GError **err);
void job_files_clear(JobFiles *files);

/* Where they are now, since a folder may turn private or move aside. */
char *job_files_dir(const JobFiles *files);

/* The last lines of the output, decoded and redacted; "" if there is none. */
char *job_files_tail(const JobFiles *files, const Secrets *secrets);

/* dir is the job's open folder. The status is durable, or else there is none. */
void job_files_set_status(int dir, const char *status);
