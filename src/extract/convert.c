#include "extract/convert.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/charset.h"
#include "base/doctype.h"
#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "extract/extract.h"
#include "extract/html.h"
#include "extract/ooxml.h"

#define SECONDS 30
#define MAX_OUTPUT (32 * MIB)

/* What a shell exits with for a program that is not there. */
#define NOT_FOUND 127

/* A command has the file as $1 and on stdin, a scratch folder as ., and our own as $2. */
#define PANDOC(format)                                                                   \
	"exec pandoc --sandbox --quiet --standalone --wrap=none -f " format              \
	" -t html \"$1\""
#define XLSX(file) "exec /usr/bin/python3 -I \"$2/xlsx-to-text\" " file
#define OFFICE(format)                                                                     \
	"soffice -env:UserInstallation=file:///tmp/office --headless --convert-to " format \
	" \"$1\" >&2"

typedef char *Finish(const char *output, GBytes *input, GError **err);

typedef struct {
	const char *kinds;
	const char *package; /* what to install */
	size_t limit;        /* in MiB: of the file or, if it is zipped, of its markup */
	bool zipped;
	const char *command; /* NULL if finish needs none */
	Finish *finish;
} Converter;

/* Numbers the pages, and shortens the gaps with which -layout keeps columns apart. */
static char *
finish_pdf(const char *output, G_GNUC_UNUSED GBytes *input, GError **err)
{
	if (text_is_blank(output)) {
		fail(err, EX_DATAERR, "it has no text, and may be a scan");
		return NULL;
	}
	g_autoptr(GRegex) gaps =
	    g_regex_new("(?m)^ ++|(?<=\\S   ) ++|(?<=\n\n)\n++", G_REGEX_RAW, 0, NULL);
	g_auto(GStrv) pages = g_strsplit(output, "\f", -1);
	GString *out = g_string_new(NULL);
	for (int i = 0; pages[i] && (pages[i + 1] || *pages[i]); i++) {
		g_autofree char *page =
		    g_regex_replace_literal(gaps, pages[i], -1, 0, "", 0, NULL);
		g_string_append_printf(out, "[Page %d%s]\n%s\n\n", i + 1,
		    text_is_blank(pages[i]) ? " has no text" : "",
		    g_strstrip(page ?: pages[i]));
	}
	return g_strchomp(g_string_free(out, FALSE));
}

static char *
finish_html(const char *output, G_GNUC_UNUSED GBytes *input, G_GNUC_UNUSED GError **err)
{
	return html_to_text(output, NULL, NULL);
}

static char *
finish_docx(const char *output, GBytes *input, G_GNUC_UNUSED GError **err)
{
	g_autofree char *body = html_to_text(output, NULL, NULL);
	g_autofree char *margins = docx_margins_to_text(input);
	return g_strconcat(body, *margins ? "\n\n" : "", margins, NULL);
}

static char *
finish_pptx(G_GNUC_UNUSED const char *output, GBytes *input, GError **err)
{
	return pptx_to_text(input, err);
}

/* pandoc reads RTF too, but takes every code page for Windows-1252. */
static const Converter converters[] = {
	{ "pdf", "poppler-utils", 64, false, "exec pdftotext -layout -enc UTF-8 \"$1\" -",
	    finish_pdf },
	{ "docx", "pandoc", 16, true, PANDOC("docx"), finish_docx },
	{ "odt", "pandoc", 16, true, PANDOC("odt"), finish_html },
	{ "epub", "pandoc", 16, true, PANDOC("epub"), finish_html },
	{ "xlsx", "python3-openpyxl", 32, true, XLSX("\"$1\""), NULL },
	{ "pptx", NULL, 32, true, NULL, finish_pptx },
	{ "rtf", "unrtf", 32, false, "exec unrtf --html --nopict --quiet \"$1\"",
	    finish_html },
	{ "doc ppt odp", "LibreOffice", 16, false,
	    OFFICE("pdf") " && exec pdftotext -layout -enc UTF-8 input.pdf -",
	    finish_pdf },
	{ "xls ods", "LibreOffice", 16, false, OFFICE("xlsx") " && " XLSX("input.xlsx"),
	    NULL },
};

static const Converter *
find_converter(const char *kind)
{
	for (size_t i = 0; i < G_N_ELEMENTS(converters); i++)
		if (text_is_among(kind, converters[i].kinds))
			return &converters[i];
	return NULL;
}

bool
convert_knows(const char *kind)
{
	return find_converter(kind) != NULL;
}

typedef struct {
	int fds[3];
	unsigned seconds;
} ChildSetup;

/* Files, not pipes: a grandchild that lingers would keep a pipe open. */
static void
set_up_child(void *data)
{
	const ChildSetup *setup = data;
	for (int fd = 0; fd < 3; fd++)
		dup2(setup->fds[fd], fd);
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){ MAX_OUTPUT, MAX_OUTPUT });
	signal(SIGXFSZ, SIG_DFL);
	alarm(setup->seconds);
}

static bool
fail_missing(Reading *reading, const char *package, GError **err)
{
	if (reading->missing)
		strings_add(reading->missing, package);
	return fail(err, EX_UNAVAILABLE, "%s is not installed", package);
}

static bool
check_status(int status, int dir, const char *package, Reading *reading, GError **err)
{
	int cause = WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status) - 128;
	if (status == 0)
		return true;
	if (WIFEXITED(status) && WEXITSTATUS(status) == NOT_FOUND)
		return fail_missing(reading, package, err);
	if (cause == SIGALRM)
		return fail(err, EX_DATAERR,
		    "converting it takes longer than the limit of %d seconds", SECONDS);
	if (cause == SIGXFSZ)
		return fail(err, EX_DATAERR,
		    "its text is larger than the limit of %zu MiB", MAX_OUTPUT / MIB);
	g_autoptr(GBytes) bytes = file_read(dir, "errors", MAX_OUTPUT, NULL);
	g_autofree char *errors =
	    bytes ? g_strchomp(text_decode_bytes(bytes, NULL)) : g_strdup("");
	g_autofree char *last = text_line(strrchr(errors, '\n') ?: errors, 200);
	return fail(err, EX_DATAERR, "%s failed%s%s", package, *last ? ": " : "", last);
}

static GBytes *
run_in(const char *folder, const char *const *argv, const char *file, GBytes *input,
    const char *package, Reading *reading, GError **err)
{
	gint64 left = reading->deadline
	    ? (reading->deadline - g_get_monotonic_time()) / G_TIME_SPAN_SECOND
	    : SECONDS;
	if (left < 1) {
		fail(err, EX_DATAERR,
		    "the attachments before it took all the time that a mail has");
		return NULL;
	}
	autoclose int dir = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
	autoclose int in = openat(dir, file, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	autoclose int out = openat(dir, "output", O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	autoclose int errors =
	    openat(dir, "errors", O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	if (in < 0 || out < 0 || errors < 0 ||
	    !file_write_all(in, g_bytes_get_data(input, NULL), g_bytes_get_size(input)) ||
	    lseek(in, 0, SEEK_SET) < 0) {
		fail_errno(err, "write a scratch file");
		return NULL;
	}
	ChildSetup setup = { { in, out, errors }, MIN(left, SECONDS) };
	int status = 0;
	if (!g_spawn_sync(folder, (char **)argv, NULL, G_SPAWN_DEFAULT, set_up_child,
	        &setup, NULL, NULL, &status, err) ||
	    !check_status(status, dir, package, reading, err))
		return NULL;
	return file_read(dir, "output", MAX_OUTPUT, err);
}

/* Returns what the command printed. extension is that of the file that it is given. */
static char *
run(const char *command, const char *extension, GBytes *input, const char *package,
    Reading *reading, GError **err)
{
	g_autofree char *folder = g_dir_make_tmp("convert-XXXXXX", err);
	if (!folder)
		return NULL;
	g_autofree char *file = g_strconcat("input.", extension, NULL);
	g_autofree char *own = file_beside_program(CONVERTERS_DIR);
	const char *argv[] = { "/bin/sh", "-c", command, "sh", file, own, NULL };
	g_autoptr(GBytes) output =
	    run_in(folder, argv, file, input, package, reading, err);

	/* The sandbox's /tmp is small, and a mail has many attachments. */
	file_remove_tree(AT_FDCWD, folder, NULL);
	if (!output)
		return NULL;
	g_auto(Decoded) decoded = charset_decode_bytes(output, NULL);
	return g_strconcat(
	    decoded.remark ?: "", decoded.remark ? "\n" : "", decoded.text, NULL);
}

/* unrtf drops the bytes past ASCII that some programs write bare, so they are escaped. */
static GBytes *
escape_rtf(GBytes *bytes)
{
	size_t size = 0;
	const char *start = g_bytes_get_data(bytes, &size), *end = start + size;
	if (memmem(start, size, "\\bin", 4))
		return g_bytes_ref(bytes);
	GString *out = g_string_sized_new(size);
	for (const char *p = memchr(start, '{', size) ?: start; p < end; p++)
		if ((guchar)*p < 0x80)
			g_string_append_c(out, *p);
		else
			g_string_append_printf(out, "\\'%02x", (guchar)*p);
	return g_string_free_to_bytes(out);
}

char *
convert_document(const char *kind, GBytes *bytes, Reading *reading, GError **err)
{
	const Converter *converter = find_converter(kind);
	size_t limit = converter->limit * MIB;
	if (converter->zipped && !zip_check(bytes, limit, err))
		return NULL;
	if (!converter->zipped && g_bytes_get_size(bytes) > limit) {
		fail(err, EX_DATAERR, "it is larger than the limit of %zu MiB",
		    converter->limit);
		return NULL;
	}
	g_autoptr(GBytes) input =
	    g_str_equal(kind, "rtf") ? escape_rtf(bytes) : g_bytes_ref(bytes);
	g_autofree char *output = converter->command
	    ? run(converter->command, kind, input, converter->package, reading, err)
	    : g_strdup("");
	if (!output)
		return NULL;
	return converter->finish ? converter->finish(output, bytes, err)
	                         : g_strchomp(g_steal_pointer(&output));
}

/* A list is a program and its arguments, of which "$1" stands for the file. */
static char *
command_line(const json_t *command)
{
	if (json_is_string(command))
		return g_strdup(json_string_value(command));
	GString *line = g_string_new(NULL);
	for (size_t i = 0; i < json_array_size(command); i++) {
		const char *word = json_string_value(json_array_get(command, i));
		g_autofree char *quoted = g_shell_quote(word);
		g_string_append_printf(
		    line, "%s%s", i ? " " : "", g_str_equal(word, "$1") ? word : quoted);
	}
	return g_string_free(line, FALSE);
}

char *
convert_with(const json_t *command, GBytes *bytes, Reading *reading, GError **err)
{
	g_autofree char *line = command_line(command);
	g_autofree char *program = doctype_program(command);
	const char *dot = strrchr(reading->name, '.');
	g_autofree char *extension = g_strcanon(g_strndup(dot ? dot + 1 : "bin", 16),
	    G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS, '_');
	char *output = run(line, extension, bytes, program, reading, err);
	return output ? g_strchomp(output) : NULL;
}
