/*
 * number.h - a number is the same number however it is spelt, and wherever it goes.
 *
 * A whole number within 64 bits is exact. Any other is a double, written with the
 * fewest digits that read back as that double.
 */
#pragma once

#include "base/json.h"

/* The caller frees it. A whole double ends in ".0" or an exponent, as JSON's reals do. */
char *real_to_text(double real);

/*
 * A decimal number, as JSON or YAML spell it. NULL if text is none, or a whole number
 * that would lose digits.
 */
json_t *number_from_text(const char *text);

/* Exact for every integer and every double. 0 for what is no number. */
long double number_value(const json_t *number);

/* In decimal, as both were written: 19.99 is a multiple of 0.01. */
bool number_is_multiple(const json_t *number, const json_t *divisor);

/* A sum or product of money, without the error that binary arithmetic has added. */
double money_round(double usd);

/* json_equal(), but 1 and 1.0 are the same, at any depth. */
bool json_same(const json_t *a, const json_t *b);

/* Equal for values that are json_same(). */
guint json_hash(const json_t *value);
