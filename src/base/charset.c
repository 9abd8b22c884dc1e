#include "base/charset.h"

#include <errno.h>
#include <string.h>

#include "base/text.h"

#define UTF8 "UTF-8"
#define JIS "ISO-2022-JP-3"
#define REPLACEMENT "\xef\xbf\xbd"

/*
 * Labels that mean more than iconv takes them to, or that it does not know, after the
 * WHATWG Encoding Standard. Mail that says us-ascii and is not is nearly always UTF-8.
 */
static const struct {
	const char *name, *labels;
} aliases[] = {
	{ UTF8,
	    "utf-8 utf8 unicode-1-1-utf-8 us-ascii ascii ansi_x3.4-1968 unknown-8bit x-unknown" },
	{ "CP1252",
	    "iso-8859-1 iso8859-1 iso88591 iso_8859-1 iso_8859-1:1987 latin1 latin-1 l1 cp819 ibm819 "
	    "iso-ir-100 csisolatin1 x-cp1252 x-user-defined" },
	{ "CP1254", "iso-8859-9 iso8859-9 iso88599 iso_8859-9 latin5 l5 x-cp1254" },
	{ "CP874", "iso-8859-11 iso8859-11 iso885911 tis-620 windows-874 dos-874" },
	{ "CP1250", "x-cp1250" },
	{ "CP1251", "x-cp1251 win-1251" },
	{ "ISO-8859-6", "iso-8859-6-i iso-8859-6-e" },
	{ "ISO-8859-8", "iso-8859-8-i iso-8859-8-e logical visual" },
	{ "KOI8-R", "koi koi8 koi8_r" },
	{ "MACINTOSH", "mac x-mac-roman macroman" },
	{ "MAC-CYRILLIC", "x-mac-cyrillic x-mac-ukrainian" },
	{ "GB18030",
	    "gb2312 gb_2312 gb_2312-80 csgb2312 chinese gbk x-gbk cp936 euc-cn iso-ir-58" },
	{ "CP950", "big5 cn-big5 csbig5 x-x-big5" },
	{ "CP932",
	    "shift_jis shift-jis sjis x-sjis ms_kanji ms932 csshiftjis windows-31j" },
	{ "EUC-JP-MS", "euc-jp x-euc-jp eucjp cseucpkdfmtjapanese" },
	{ JIS, "iso-2022-jp csiso2022jp cp50220 cp50221" },
	{ "CP949",
	    "euc-kr cseuckr korean ks_c_5601-1987 ks_c_5601-1989 ksc5601 ksc_5601 windows-949 iso-ir-149" },
	{ "UTF-16LE", "utf-16 ucs-2 unicode unicodefeff iso-10646-ucs-2" },
	{ "UTF-16BE", "unicodefffe" },
	{ "UTF-7", "unicode-1-1-utf-7" },
};

static const struct {
	const char *name, *mark;
	size_t size;
} boms[] = {
	{ UTF8, "\xef\xbb\xbf", 3 },
	{ "UTF-32LE", "\xff\xfe\0\0", 4 },
	{ "UTF-32BE", "\0\0\xfe\xff", 4 },
	{ "UTF-16LE", "\xff\xfe", 2 },
	{ "UTF-16BE", "\xfe\xff", 2 },
};

/* The name by which iconv knows what a label means. It may be label itself. */
static const char *
charset_name(const char *label)
{
	for (size_t i = 0; i < G_N_ELEMENTS(aliases); i++)
		if (text_is_among(label, aliases[i].labels))
			return aliases[i].name;
	return label;
}

char *
charset_of_type(const char *type)
{
	const char *at = strcasestr(type, "charset");
	if (!at)
		return NULL;
	at += strlen("charset");
	at += strspn(at, " =\"'");
	size_t length = strspn(at, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_.:-");
	return length ? g_strndup(at, MIN(length, 40)) : NULL;
}

static const char *
name_by_bom(const void *bytes, size_t size)
{
	for (size_t i = 0; i < G_N_ELEMENTS(boms); i++)
		if (size >= boms[i].size &&
		    memcmp(bytes, boms[i].mark, boms[i].size) == 0)
			return boms[i].name;
	return NULL;
}

bool
charset_is_text(GBytes *bytes)
{
	size_t size = 0;
	const char *start = g_bytes_get_data(bytes, &size);
	return !size || name_by_bom(start, size) || !memchr(start, 0, MIN(size, 8000));
}

/* Where iconv meets a bad code unit it stops; this puts U+FFFD there, and goes on. */
static GString *
convert(GIConv converter, size_t unit, const char *bytes, size_t size, int *bad_line)
{
	GString *out = g_string_sized_new(size);
	char *in = (char *)bytes;
	for (bool flushed = false; !flushed;) {
		char buffer[4096], *end = buffer;
		size_t room = sizeof buffer;
		flushed = size == 0;
		bool bad = g_iconv(converter, flushed ? NULL : &in, &size, &end, &room) ==
		        (gsize)-1 &&
		    errno != E2BIG;
		g_string_append_len(out, buffer, end - buffer);
		if (!bad)
			continue;
		if (!*bad_line)
			*bad_line = text_line_number(out->str, out->str + out->len);
		g_string_append(out, REPLACEMENT);
		in += MIN(unit, size);
		size -= MIN(unit, size);
	}
	return out;
}

/* Japanese mailers write ① under the escape for JIS X 0208; iconv has it under X 0213's.
 */
static GString *
widen_jis(const char *bytes, size_t size)
{
	GString *wide = g_string_new_len(bytes, (gssize)size);
	if (size && !memchr(bytes, 0, size)) {
		g_auto(GStrv) runs = g_strsplit(wide->str, "\033$B", -1);
		g_autofree char *joined = g_strjoinv("\033$(Q", runs);
		g_string_assign(wide, joined);
	}
	return wide;
}

static size_t
code_unit(const char *name)
{
	g_autofree char *folded = g_ascii_strdown(name, -1);
	if (g_str_has_prefix(folded, "utf-32"))
		return 4;
	return g_str_has_prefix(folded, "utf-16") || g_str_has_prefix(folded, "iso-2022")
	    ? 2
	    : 1;
}

Decoded
charset_decode(const void *bytes, size_t size, const char *label)
{
	const char *name = name_by_bom(bytes, size)
	    ?: label && *label ? charset_name(label)
	                       : UTF8;
	GIConv converter = g_str_equal(name, UTF8) ? NULL : g_iconv_open(UTF8, name);
	bool unknown = GPOINTER_TO_INT(converter) == -1;
	int bad_line = 0, nul_line = 0;
	g_autoptr(GString) converted = NULL;
	if (converter && !unknown) {
		g_autoptr(GString) wide =
		    g_str_equal(name, JIS) ? widen_jis(bytes, size) : NULL;
		converted = convert(converter, code_unit(name), wide ? wide->str : bytes,
		    wide ? wide->len : size, &bad_line);
		g_iconv_close(converter);
		bytes = converted->str;
		size = converted->len;
	}

	Decoded decoded = { text_decode(bytes, size, &nul_line), NULL };
	int line = bad_line ?: nul_line;
	g_autofree char *shown = text_line(name, 40);
	if (unknown && line)
		decoded.remark = g_strdup_printf(
		    "[The charset %s is unknown, and this was not UTF-8: bad bytes were replaced, from line %d on.]",
		    shown, line);
	else if (line)
		decoded.remark = g_strdup_printf(
		    "[This was not %s: bad bytes were replaced, from line %d on.]", shown,
		    line);
	return decoded;
}

Decoded
charset_decode_bytes(GBytes *bytes, const char *label)
{
	return charset_decode(
	    g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), label);
}

void
decoded_clear(Decoded *decoded)
{
	g_clear_pointer(&decoded->text, g_free);
	g_clear_pointer(&decoded->remark, g_free);
}
