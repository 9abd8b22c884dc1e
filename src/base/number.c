#include "base/number.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* digits x 10^exponent, without a sign. The digits neither start nor end with 0. */
typedef struct {
	char *digits;
	gint64 exponent;
} Decimal;

static void
decimal_clear(Decimal *decimal)
{
	g_free(decimal->digits);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Decimal, decimal_clear)

/* text must be a decimal number. */
static Decimal
decimal_from_text(const char *text)
{
	GString *digits = g_string_new(NULL);
	gint64 exponent = 0;
	bool fraction = false;
	for (; *text && g_ascii_tolower(*text) != 'e'; text++) {
		fraction |= *text == '.';
		if (!g_ascii_isdigit(*text))
			continue;
		exponent -= fraction;
		if (digits->len || *text != '0')
			g_string_append_c(digits, *text);
	}
	gint64 written = *text ? g_ascii_strtoll(text + 1, NULL, 10) : 0;
	exponent += CLAMP(written, G_MININT32, G_MAXINT32);
	for (; digits->len && digits->str[digits->len - 1] == '0'; exponent++)
		g_string_truncate(digits, digits->len - 1);
	exponent = digits->len ? exponent : 0;
	return (Decimal){ g_string_free(digits, FALSE), exponent };
}

char *
real_to_text(double real)
{
	static const char *const formats[] = { "%.15g", "%.16g", "%.17g" };
	char text[G_ASCII_DTOSTR_BUF_SIZE];
	for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
		if (g_ascii_strtod(g_ascii_formatd(text, sizeof text, formats[i], real),
		        NULL) == real)
			break;
	char *exponent = strchr(text, 'e');
	if (!exponent)
		return g_strconcat(text, strchr(text, '.') ? "" : ".0", NULL);
	return g_strdup_printf(
	    "%.*se%ld", (int)(exponent - text), text, strtol(exponent + 1, NULL, 10));
}

static bool
is_spelling_of(const Decimal *decimal, double real)
{
	g_autofree char *text = real_to_text(real);
	g_auto(Decimal) held = decimal_from_text(text);
	return held.exponent == decimal->exponent &&
	    g_str_equal(held.digits, decimal->digits);
}

static json_t *
integer_from_text(const char *text)
{
	gint64 whole = 0;
	return g_ascii_string_to_signed(text, 10, G_MININT64, G_MAXINT64, &whole, NULL)
	    ? json_integer(whole)
	    : NULL;
}

json_t *
number_from_text(const char *text)
{
	if (!*text || text[strspn(text, G_CSET_DIGITS "+-.eE")])
		return NULL;
	json_t *integer = integer_from_text(text);
	if (integer)
		return integer;
	char *end = NULL;
	double real = g_ascii_strtod(text, &end);
	if (*end || !isfinite(real))
		return NULL;

	g_auto(Decimal) decimal = decimal_from_text(text);
	if (fabs(real) < 1e15 || (decimal.exponent < 0 && is_spelling_of(&decimal, real)))
		return json_real(real);
	/* Its fraction is rounded off, so take it as it will be written and read again.
	 */
	g_autofree char *rounded = decimal.exponent < 0 ? real_to_text(real) : NULL;
	if (rounded)
		return number_from_text(rounded);
	/* A double holds not every whole number of this size; 64 bits may. */
	g_autofree char *zeros = g_strnfill(decimal.exponent, '0');
	g_autofree char *whole =
	    g_strconcat(real < 0 ? "-" : "", decimal.digits, zeros, NULL);
	return integer_from_text(whole)
	    ?: is_spelling_of(&decimal, real) ? json_real(real)
	                                      : NULL;
}

long double
number_value(const json_t *number)
{
	return json_is_integer(number) ? (long double)json_integer_value(number)
	                               : json_real_value(number);
}

bool
number_is_multiple(const json_t *number, const json_t *divisor)
{
	g_autofree char *number_text = json_to_text(number);
	g_autofree char *divisor_text = json_to_text(divisor);
	g_auto(Decimal) a = decimal_from_text(number_text);
	g_auto(Decimal) b = decimal_from_text(divisor_text);
	guint64 modulus = g_ascii_strtoull(b.digits, NULL, 10);
	if (!*a.digits || !modulus || a.exponent < b.exponent)
		return !*a.digits;

	guint64 rest = g_ascii_strtoull(a.digits, NULL, 10) % modulus;
	for (gint64 i = b.exponent; i < a.exponent && rest; i++) {
		/* Ten additions, since a multiplication could overflow. */
		guint64 tenfold = 0;
		for (int j = 0; j < 10; j++)
			tenfold = (tenfold + rest) % modulus;
		rest = tenfold;
	}
	return rest == 0;
}

double
money_round(double usd)
{
	return fabs(usd) < 1e3 ? round(usd * 1e12) / 1e12 : round(usd * 1e6) / 1e6;
}

bool
json_same(const json_t *a, const json_t *b)
{
	if (json_is_number(a) && json_is_number(b))
		return number_value(a) == number_value(b);
	if (json_is_array(a) && json_is_array(b)) {
		bool same = json_array_size(a) == json_array_size(b);
		for (size_t i = 0; same && i < json_array_size(a); i++)
			same = json_same(json_array_get(a, i), json_array_get(b, i));
		return same;
	}
	if (!json_is_object(a) || !json_is_object(b))
		return json_equal(a, b);
	const char *key;
	json_t *value;
	json_object_foreach((json_t *)a, key, value)
		if (!json_same(value, json_object_get(b, key)))
			return false;
	return json_object_size(a) == json_object_size(b);
}

/* g_double_hash() would drop the fraction. Adding 0 makes -0 and 0 alike. */
static guint
hash_of_real(double real)
{
	guint64 bits = 0;
	memcpy(&bits, &(double){ real + 0.0 }, sizeof bits);
	return (guint)((bits ^ bits >> 32) * 0x9e3779b97f4a7c15 >> 32);
}

guint
json_hash(const json_t *value)
{
	if (json_is_number(value))
		return hash_of_real(json_number_value(value));
	if (json_is_string(value))
		return g_str_hash(json_string_value(value));
	guint hash = json_typeof(value);
	for (size_t i = 0; i < json_array_size(value); i++)
		hash = hash * 31 + json_hash(json_array_get(value, i));
	const char *key;
	json_t *member;
	json_object_foreach((json_t *)value, key, member)
		hash += (g_str_hash(key) | 1) * json_hash(member);
	return hash;
}
