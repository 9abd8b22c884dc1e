#include "tools/proposal.h"

#include <fcntl.h>
#include <string.h>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "sys/sandbox.h"
#include "tools/hosts.h"

#define MAX_FILES 20
#define MAX_BYTES (24 * KIB)
#define MAX_SHOWN (48 * KIB)

/* A name that git, editors and the owner all take for an ordinary file's. */
static bool
is_plain_name(const char *name)
{
	return !file_is_temporary(name) &&
	    g_regex_match_simple("\\A\\w[\\w.-]{0,63}\\z", name, G_REGEX_RAW, 0);
}

static bool
read_file(Proposal *proposal, int dir, const char *name, size_t *total, GError **err)
{
	g_autofree char *shown = text_line(name, 80);
	if (!is_plain_name(name))
		return fail(err, EX_DATAERR,
		    "%s: use letters, digits, - _ and . in a name", shown);
	g_autoptr(GBytes) bytes = file_read_beneath(dir, name, MAX_BYTES, err);
	if (!bytes) {
		g_prefix_error(
		    err, "a tool may hold only small, plain files, and no folders: ");
		return false;
	}
	gsize size = 0;
	const char *text = g_bytes_get_data(bytes, &size);
	if ((*total += size) > MAX_BYTES ||
	    json_object_size(proposal->files) == MAX_FILES)
		return fail(err, EX_DATAERR,
		    "over %d files or 24 KiB is too much to review", MAX_FILES);
	g_autofree char *plain =
	    g_utf8_validate_len(text, size, NULL) ? text_plain(text) : NULL;
	if (!plain || !g_str_equal(plain, text))
		return fail(err, EX_DATAERR,
		    "%s must be UTF-8 text, with LF line ends and no control characters",
		    name);
	field_set_str(proposal->files, name, text);
	return true;
}

static bool
read_files(Proposal *proposal, const char *folder, GError **err)
{
	autoclose int dir = file_open_real(folder, O_RDONLY | O_DIRECTORY);
	if (dir < 0)
		return fail_errno(err, "open the folder");
	g_autoptr(GPtrArray) names = file_list(dir, ".");
	size_t total = 0;
	for (guint i = 0; i < names->len; i++)
		if (!g_str_equal(names->pdata[i], "__pycache__") &&
		    !read_file(proposal, dir, names->pdata[i], &total, err))
			return false;
	return true;
}

static bool
check_files(const json_t *files, GError **err)
{
	if (!field_str(files, "tool.md") || !field_str(files, "run"))
		return fail(err, EX_DATAERR, "it needs the files tool.md and run");
	if (field_str(files, "preview"))
		return fail(
		    err, EX_NOPERM, "it may have no preview, which would run unasked");
	if (!g_str_has_prefix(field_str(files, "run"), "#!") ||
	    !g_str_has_prefix(field_str(files, "check") ?: "#!", "#!"))
		return fail(err, EX_DATAERR,
		    "run, and any check, must start with a line such as #!/bin/sh");
	return true;
}

static bool
check_keys(const Tool *tool, GError **err)
{
	static const char *const owners[] = { "sandbox", "tainted", "links", "mcp" };
	for (size_t i = 0; i < G_N_ELEMENTS(owners); i++)
		if (json_object_get(tool->front, owners[i]))
			return fail(err, EX_NOPERM,
			    "tool.md: only the owner may set %s:", owners[i]);
	return true;
}

Proposal *
proposal_read(const char *desk, const char *folder, GError **err)
{
	g_autofree char *name = g_path_get_basename(folder);
	g_autoptr(Proposal) proposal = g_new0(Proposal, 1);
	proposal->files = json_object();
	if (!read_files(proposal, folder, err) || !check_files(proposal->files, err))
		return NULL;
	proposal->tool =
	    tool_parse(desk, name, field_str(proposal->files, "tool.md"), err);
	if (!proposal->tool || !check_keys(proposal->tool, err))
		return NULL;
	g_autofree char *shown = proposal_describe(proposal);
	if (strlen(shown) > MAX_SHOWN) {
		fail(err, EX_DATAERR, "it is too long to review");
		return NULL;
	}
	return g_steal_pointer(&proposal);
}

void
proposal_free(Proposal *proposal)
{
	g_clear_pointer(&proposal->tool, tool_unref);
	json_decref(proposal->files);
	g_free(proposal);
}

/* Takes item. */
static void
add_item(GString *list, char *item)
{
	g_autofree char *whole = item, *line = text_line(whole, MAX_BYTES);
	g_string_append_printf(list, "  %s\n", line);
}

/* Anything in braces counts, so that no secret can go unlisted. */
static void
add_secrets(GString *list, const char *text, const char *use, const char *place)
{
	g_auto(GStrv) parts = g_regex_split_simple("\\{([^{}]+)\\}", text, 0, 0);
	for (guint i = 1, count = g_strv_length(parts); i < count; i += 2)
		add_item(list, g_strdup_printf("%s, %s%s", parts[i], use, place));
}

static void
add_paths(GString *list, const Tool *tool, char **paths)
{
	for (; *paths; paths++) {
		g_autofree char *path = sandbox_expand(tool->desk, *paths),
		                *real = sandbox_resolve(tool->desk, *paths);
		add_item(list,
		    real && !g_str_equal(real, path)
		        ? g_strdup_printf("%s, which leads to %s", path, real)
		        : g_strdup(path));
	}
}

static void
append_list(GString *out, const char *title, const GString *list)
{
	g_string_append_printf(
	    out, "%s:%s\n%s", title, list->len ? "" : " none", list->str);
}

static void
append_grants(GString *out, const Tool *tool)
{
	g_autoptr(GString) hosts = g_string_new(NULL), secrets = g_string_new(NULL),
	                   read = g_string_new(NULL), write = g_string_new(NULL);
	for (guint i = 0; i < tool->hosts->len; i++) {
		const Host *host = tool->hosts->pdata[i];
		add_item(hosts,
		    g_strdup_printf("%s, port %d%s%s%s", host->name, host->port,
		        host->plain ? ", without TLS" : "",
		        host->ca ? ", verified by " : "", host->ca ?: ""));
		for (char **header = host->headers; *header; header++)
			add_secrets(secrets, *header, "sent to ", host->name);
		if (host->login)
			add_item(secrets,
			    g_strdup_printf(
			        "the login %s, sent to %s", host->login, host->name));
	}
	const char *name;
	json_t *value;
	json_object_foreach(json_object_get(tool->front, "env"), name, value)
		add_secrets(secrets, json_string_value(value),
		    "which the tool itself holds, in $", name);
	add_paths(read, tool, tool->read);
	add_paths(write, tool, tool->write);
	append_list(out, "Hosts", hosts);
	append_list(out, "Secrets", secrets);
	append_list(out, "Reads, besides work/", read);
	append_list(out, "Writes, besides work/", write);
}

char *
proposal_describe(const Proposal *proposal)
{
	GString *out = g_string_new(NULL);
	g_string_printf(out,
	    "Installs " TOOLS_DIR
	    "/%s. It runs in the sandbox, and a rule of its own asks you before each call.\n\n",
	    proposal->tool->name);
	append_grants(out, proposal->tool);

	/* Each line is marked, so that none can pass for the start of another file. */
	const char *name;
	json_t *text;
	json_object_foreach(proposal->files, name, text) {
		g_string_append_printf(out, "\n%s:\n", name);
		g_auto(GStrv) lines = g_strsplit(json_string_value(text), "\n", -1);
		for (char **line = lines; *line && (**line || line[1]); line++)
			g_string_append_printf(out, "| %s\n", *line);
	}
	return g_string_free(out, FALSE);
}
