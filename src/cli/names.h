/*
 * names.h - the thread or timer that a person means: its name, or a unique start of it.
 */
#pragma once

#include "cli/cli.h"

/* Unless it says otherwise, each sets no error if nothing fits, and EX_USAGE if several
 * do. */
char *names_find_timer(
    const Cli *cli, const Table *table, const char *typed, GError **err);

/* names_find_timer(), with EX_NOINPUT if nothing fits. */
char *names_need_timer(
    const Cli *cli, const Table *table, const char *typed, GError **err);

/* A timer's name stands for the thread that it last fired into. */
char *names_find_thread(
    const Cli *cli, const Table *table, const char *typed, GError **err);

/* For an order that takes either. Sets one of the two, unless nothing fits. */
bool names_find_either(const Cli *cli, const Table *table, const char *typed,
    char **thread, char **timer, GError **err);

/* names_find_thread(), for a command with no table. If nothing fits, it gives typed. */
char *names_expand_thread(const Cli *cli, const char *typed, GError **err);
