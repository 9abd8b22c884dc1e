/*
 * commands.h - every command.
 *
 * nightdesk runs the light ones itself, and hands the others to nightdeskd,
 * which has libcurl, libgit2 and SQLite.
 */
#pragma once

#include "cli/cli.h"

/* Light. */
CommandRun cmd_answer, cmd_approve, cmd_backup, cmd_cancel, cmd_chat, cmd_confirm,
    cmd_new, cmd_pause, cmd_pending, cmd_read, cmd_reject, cmd_restore, cmd_resume,
    cmd_retry, cmd_secret, cmd_send, cmd_status, cmd_timers;

/* In nightdesk-chat, which has readline. */
CommandRun cmd_chat_at_terminal;

/* Heavy. */
CommandRun cmd_add, cmd_import, cmd_doctor, cmd_forget, cmd_hook, cmd_init, cmd_log,
    cmd_login, cmd_mcp, cmd_page, cmd_run, cmd_search, cmd_serve, cmd_show, cmd_tool,
    cmd_why;
