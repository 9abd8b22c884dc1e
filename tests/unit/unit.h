/*
 * unit.h - what the unit tests share.
 */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

/* cmocka's fail() would hide ours; tests use fail_msg(). */
#undef fail
#undef fail_msg
#define fail_msg(...)                                                                    \
	(print_error(__VA_ARGS__), print_error("\n"), _fail(__FILE__, __LINE__))

#include "base/error.h"
#include "base/json.h"

/* A test, named for its promise. */
#define TEST(name) static void name(G_GNUC_UNUSED void **state)

void assert_contains(const char *text, const char *part);

/* JSON written with ' for ". */
json_t *given_json(const char *text);

/* A temporary directory, which goes with its scope. */
typedef struct {
	char *path;
	int fd;
} Scratch;

Scratch *scratch_new(void);
void scratch_free(Scratch *scratch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Scratch, scratch_free)

/* Makes its folders too. */
void given_file(const Scratch *scratch, const char *path, const char *text);

/* NULL for text asserts that there is no such file. */
void assert_file(const Scratch *scratch, const char *path, const char *text);
