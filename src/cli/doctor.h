/*
 * doctor.h - what the checks of `nightdesk doctor` share.
 *
 *	doctor.c           the table of checks, and the report
 *	doctor_setup.c     config, sandbox, tools and timers
 *	doctor_model.c     a round trip to each model
 *	doctor_reach.c     channels, webhooks and sources
 *	doctor_storage.c   repository, mirror and disk
 *	doctor_work.c      the daemon, and threads that are stuck or repeat themselves
 *
 * A check changes nothing in the desk. What it finds wrong has a remedy.
 */
#pragma once

#include "base/secrets.h"
#include "cli/cli.h"
#include "sys/spawn.h"

typedef struct {
	Cli *cli;
	bool offline;
	const char *thread; /* the only one to explain, or NULL */
	Config *config;     /* NULL unless the daemon would take it */
	Table *table;       /* NULL if the store cannot be read */
	Secrets *secrets;
	json_t *overview; /* NULL without the table */
	const char *check;
	json_t *findings; /* [{check, level, text, remedy}] */
} Doctor;

typedef void DoctorCheck(Doctor *doctor);

DoctorCheck check_channels, check_config, check_daemon, check_disk, check_mirror,
    check_models, check_repository, check_projects, check_sandbox, check_skills,
    check_sources, check_state, check_threads, check_timers, check_tools;

/* A warning or a fault is followed by its remedy(). */
void found_well(Doctor *doctor, const char *format, ...) G_GNUC_PRINTF(2, 3);
void found_warning(Doctor *doctor, const char *format, ...) G_GNUC_PRINTF(2, 3);
void found_fault(Doctor *doctor, int status, const char *format, ...) G_GNUC_PRINTF(3, 4);
void remedy(Doctor *doctor, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* An error whose message ends in "; REMEDY" gives its own; else otherwise is it. */
void found_error(Doctor *doctor, int status, const GError *err, const char *otherwise);

/* Whether the check under way has found nothing so far. */
bool found_nothing(const Doctor *doctor);

/* Whether the secret is set; if not, that is a fault of whoever needs it. */
bool needs_secret(Doctor *doctor, const char *who, const char *name);

/* Reports what lies in the dead/ of INBOX_DIR or OUTBOX_DIR. */
void explain_dead(Doctor *doctor, const char *box);

/* A child, whose callback sets this; failure is NULL or the waiter's. */
typedef struct {
	bool over;
	char *failure;
} Awaited;
SpawnDone awaited_child_done;
char *await_failure(Awaited *awaited);
