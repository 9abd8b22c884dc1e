/*
 * desk.h - the daemon: one desk, one main loop, and the parts that it wires up.
 *
 * A part keeps its durable state in the store, under prefixes of its own, and
 * makes no wake-up while it has nothing to do.
 */
#pragma once

#include "agent/state.h"
#include "base/config.h"
#include "base/error.h"
#include "base/limits.h"
#include "base/message.h"
#include "base/secrets.h"
#include "store/store.h"
#include "sys/alarm.h"
#include "sys/http.h"
#include "sys/watch.h"

/* The daemon's life. It only moves down this list, and may skip phases. */
typedef enum {
	PHASE_RUNNING,
	PHASE_FINISHING,  /* do what is due, then exit: `run --once`, or an idle worker */
	PHASE_YIELDING,   /* nothing new starts, but runs under way may take their time */
	PHASE_RESTARTING, /* runs are interrupted; once tools end, the desk is reopened */
	PHASE_STOPPING,   /* runs are interrupted; tools have a grace period */
	PHASE_STOPPED,    /* the loop ends now */
} Phase;

typedef struct Desk {
	char *path; /* absolute */
	int root;
	Phase phase;
	GTimeSpan idle;      /* unless 0, it finishes after so long without work */
	bool configured;     /* each part has been, once */
	bool has_jobs;       /* background jobs are running, which may take hours */
	bool restart_wanted; /* it enters PHASE_RESTARTING once no tool is running */
	WallClock *clock;
	Store *store;
	const Table *table;
	Config *config; /* an edit replaces it: keep no pointer past configure() */
	Secrets *secrets;
	Watch *watch; /* relative to path */
	Http *http;
	const struct Part *const *parts; /* in the order of their start; ends in NULL */
	size_t started;                  /* how many of them */
	const struct Builtin *const *builtins; /* ends in NULL */

	/* Each part's own state. */
	struct History *history;
	struct Budget *budget;
	struct Calls *calls;
	struct ClockWatch *clock_watch;
	struct Dispatch *dispatch;
	struct IdleExit *idle_exit;
	struct Events *events;
	struct Folders *folders;
	struct Inbox *inbox;
	struct Jobs *jobs;
	struct PrivateFiles *private_files;
	struct Projects *projects;
	struct Listener *listener;
	struct Live *live;
	struct MountPoll *mount_poll;
	struct Mail *mail;
	struct Mcp *mcp;
	struct Mirror *mirror;
	struct Models *models;
	struct ControlQueue *control;
	struct Authorizer *authorizer;
	struct Prompts *prompts;
	struct Context *context;
	struct Requests *requests;
	struct Retention *retention;
	struct Scheduler *scheduler;
	struct Search *search;
	struct ConfigReload *config_reload;
	struct Chats *chats;
	struct Intake *intake;
	struct Timers *timers;

	GError *error;
} Desk;

/* Any member may be left out. parts.c has the order in which they start. */
typedef struct Part {
	/* Checks its sections of a config that is not yet in force. */
	bool (*check)(Config *config, GError **err);
	/* Sets up its state. It may use only the parts that start before it. */
	bool (*start)(Desk *desk, GError **err);
	/* Reads its sections: once all have started, and after each good edit. */
	void (*configure)(Desk *desk);
	/* Does what is due: once all are configured, and when a pause or freeze ends. */
	void (*resume)(Desk *desk);
	/* Whether `run --once` must wait for it. Asked on every turn of the loop. */
	bool (*busy)(Desk *desk);
	/* It is busy with the agent's own work (runs, requests, messages), not upkeep. */
	bool foreground;
	/* Whether it hears of work in a way that a sleeping desk would miss. */
	bool (*listens)(const Desk *desk);
	/* Frees its state, in reverse order. No store_then() fires from here on. */
	void (*stop)(Desk *desk);

	/*
	 * Hooks, by which a lower floor tells a higher one. Each runs in its caller's
	 * transaction, perhaps before this part has started.
	 */
	void (*message_sent)(Desk *desk, const Message *message);
	/* The message has reached the owner for the first time. */
	void (*message_delivered)(Desk *desk, const Message *message);
	/* A channel took a message of this thread's, but refused one of its files. */
	void (*file_refused)(Desk *desk, const char *thread, const char *channel);
	/* Whether the thread is answering the owner right now. */
	bool (*owes_reply)(const Desk *desk, const char *thread);
	/* Whether work for the thread is under way that has read private text. */
	bool (*works_in_private)(const Desk *desk, const char *thread);
	/* The thread has reached a final state, and has no more events. */
	void (*thread_ended)(Desk *desk, const char *thread, State state);
	/* Embeddings have cost this much, which counts against the day's limits. */
	void (*spent)(Desk *desk, Spend amount);
	/*
	 * The wall clock has moved by step while no time passed awake: it was set, or the
	 * machine slept. The part moves its back-offs and windows along.
	 */
	void (*clock_stepped)(Desk *desk, GTimeSpan step);
} Part;

Time desk_now(const Desk *desk);

/* Moves on to phase, unless the desk is past it. */
void desk_enter(Desk *desk, Phase phase);

/* Whether it will exit once nothing is due, or sooner. Not while it has jobs to wait for.
 */
bool desk_is_finishing(const Desk *desk);

/* Whether nothing new may start. */
bool desk_is_leaving(const Desk *desk);

/* Calls every part's resume(). */
void desk_resume(Desk *desk);

/* Each calls the hook of that name in every part. */
void desk_message_sent(Desk *desk, const Message *message);
void desk_message_delivered(Desk *desk, const Message *message);
void desk_clock_stepped(Desk *desk, GTimeSpan step);
void desk_file_refused(Desk *desk, const char *thread, const char *channel);
bool desk_owes_reply(const Desk *desk, const char *thread);
bool desk_works_in_private(const Desk *desk, const char *thread);
void desk_thread_ended(Desk *desk, const char *thread, State state);
void desk_spent(Desk *desk, Spend amount);

/* Whether a part in the foreground is busy. */
bool desk_is_working(Desk *desk);

/* Whether no part, and not the store, has work under way. */
bool desk_is_at_rest(Desk *desk);

/* Whether the owner has paused the desk or, unless it is NULL, this thread. */
bool desk_is_paused(const Desk *desk, const char *thread);

/* Adds to the row "count/NAME", which status and the metrics show. */
void desk_count(Desk *desk, const char *name, double amount);
