#include "cli/mcp_options.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"

void
mcp_options_clear(McpOptions *options)
{
	g_strfreev(options->read);
	g_strfreev(options->write);
	g_strfreev(options->hosts);
	g_strfreev(options->env);
	g_strfreev(options->headers);
	g_strfreev(options->only);
	g_strfreev(options->risks);
}

bool
mcp_options_parse(Cli *cli, McpOptions *options, GError **err)
{
	const GOptionEntry entries[] = {
		{ "read", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options->read,
		    "Let the server read this", "PATH" },
		{ "write", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options->write,
		    "Let the server change this", "PATH" },
		{ "host", 0, 0, G_OPTION_ARG_STRING_ARRAY, &options->hosts,
		    "Let the server reach this", "HOST" },
		{ "env", 0, 0, G_OPTION_ARG_STRING_ARRAY, &options->env,
		    "Set a variable; {SECRET} stands for a secret", "NAME=VALUE" },
		{ "no-sandbox", 0, 0, G_OPTION_ARG_NONE, &options->unconfined,
		    "Give the server all your files, and the network", NULL },
		{ "header", 0, 0, G_OPTION_ARG_STRING_ARRAY, &options->headers,
		    "Send this to a URL; {SECRET} stands for a secret", "'NAME: VALUE'" },
		{ "only", 0, 0, G_OPTION_ARG_STRING_ARRAY, &options->only,
		    "Add or refresh only this tool", "TOOL" },
		{ "risk", 0, 0, G_OPTION_ARG_STRING_ARRAY, &options->risks,
		    "Set risks: L0 to L3, or claimed to take the server's word",
		    "[PATTERN=]LEVEL" },
		CLI_JSON_OPTION(&options->json),
		{ 0 },
	};
	return cli_open(cli, entries, 0, -1, err);
}

static void
grant(json_t *front, const char *key, const char *path)
{
	if (!json_object_get(front, key))
		json_object_set_new(front, key, json_array());
	g_autofree char *absolute =
	    *path == '~' ? g_strdup(path) : g_canonicalize_filename(path, NULL);
	strings_add(json_object_get(front, key), absolute);
}

/* The Python or conda environment whose bin/ holds a program, or NULL. */
static char *
environment_of(const char *program)
{
	g_autofree char *prefix = g_canonicalize_filename("../..", program);
	g_autofree char *venv = g_build_filename(prefix, "pyvenv.cfg", NULL);
	g_autofree char *conda = g_build_filename(prefix, "conda-meta", NULL);
	return g_file_test(venv, G_FILE_TEST_EXISTS) ||
	        g_file_test(conda, G_FILE_TEST_EXISTS)
	    ? g_steal_pointer(&prefix)
	    : NULL;
}

/* Grants the installation whose bin/ holds program; or only that, if it is in the home's.
 */
static void
grant_installation(json_t *front, const char *program)
{
	g_autofree char *prefix = g_canonicalize_filename("../..", program);
	g_autofree char *local = g_build_filename(g_get_home_dir(), ".local", NULL);
	if (g_str_has_prefix(program, "/usr/") || g_str_has_prefix(program, "/bin/") ||
	    !g_file_test(program, G_FILE_TEST_EXISTS))
		return;
	bool too_wide = g_str_equal(prefix, "/") || path_within(local, prefix);
	grant(front, "read", too_wide ? program : prefix);
}

/* A venv of pyenv or uv runs on an interpreter outside it, which its pyvenv.cfg names. */
static void
grant_environment(json_t *front, const char *environment)
{
	grant(front, "read", environment);
	g_autofree char *path = g_build_filename(environment, "pyvenv.cfg", NULL);
	g_autofree char *text = file_read_text(AT_FDCWD, path, MIB, NULL);
	g_auto(GStrv) found = g_regex_split_simple(
	    "^\\s*home\\s*=\\s*(/.*?)\\s*$", text ?: "", G_REGEX_MULTILINE, 0);
	if (g_strv_length(found) < 2)
		return;
	static const char *const names[] = { "python", "python3" };
	for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
		g_autofree char *own =
		    g_build_filename(environment, "bin", names[i], NULL);
		g_autofree char *target = g_file_read_link(own, NULL);
		g_autofree char *base =
		    g_canonicalize_filename(target ?: names[i], found[1]);
		g_autofree char *real = realpath(base, NULL);
		grant_installation(front, base);
		if (real)
			grant_installation(front, real);
	}
}

/*
 * Resolves the program to a full path, and grants read access to it: the daemon has
 * another PATH, and the sandbox shows only the system's files.
 */
static char *
locate_program(json_t *front, const char *name, GError **err)
{
	g_autofree char *found = g_find_program_in_path(name);
	g_autofree char *real = found ? realpath(found, NULL) : NULL;
	if (!real) {
		fail(err, EX_NOINPUT,
		    "no program '%s' in PATH; install it, or give its path", name);
		return NULL;
	}
	g_autofree char *path = g_canonicalize_filename(found, NULL);
	g_autofree char *environment = environment_of(path);
	if (environment) {
		grant_environment(front, environment);
		return g_steal_pointer(&path);
	}
	if (g_str_has_prefix(path, "/usr/") && g_str_has_prefix(real, "/usr/"))
		return g_steal_pointer(&path);
	environment = environment_of(real);
	if (environment)
		grant_environment(front, environment);
	else if (!g_str_has_prefix(real, "/usr/"))
		grant(front, "read", real);
	return g_steal_pointer(&real);
}

static bool
set_command(json_t *front, char **words, int count, GError **err)
{
	g_autofree char *program = locate_program(front, words[0], err);
	if (!program)
		return false;
	json_t *command = json_pack("[s]", program);
	for (int i = 1; i < count; i++) {
		bool file = g_file_test(words[i], G_FILE_TEST_IS_REGULAR);
		g_autofree char *word =
		    file ? g_canonicalize_filename(words[i], NULL) : g_strdup(words[i]);
		if (file)
			grant(front, "read", word);
		json_array_append_new(command, json_string(word));
	}
	json_object_set_new(json_object_get(front, "mcp"), "command", command);
	return true;
}

static bool
set_target(json_t *front, char **target, int count, GError **err)
{
	bool url = g_str_has_prefix(target[0], "http://") ||
	    g_str_has_prefix(target[0], "https://");
	if (!url)
		return set_command(front, target, count, err);
	field_set_str(json_object_get(front, "mcp"), "url", target[0]);
	return count == 1 ||
	    fail(err, EX_USAGE, "a URL takes no arguments, such as '%s'", target[1]);
}

static bool
set_env(json_t *front, GStrv settings, GError **err)
{
	json_object_set_new(front, "env", json_object());
	for (; *settings; settings++) {
		g_auto(GStrv) pair = g_strsplit(*settings, "=", 2);
		if (g_strv_length(pair) != 2)
			return fail(
			    err, EX_USAGE, "--env takes NAME=VALUE, not '%s'", *settings);
		field_set_str(json_object_get(front, "env"), pair[0], pair[1]);
	}
	return true;
}

/* A pin goes into git, where a credential would stay for good. */
static bool
holds_no_credential(GStrv settings, GError **err)
{
	for (; settings && *settings; settings++)
		if (g_regex_match_simple(
		        "^[^:=]*(authorization|token|key|secret|password)[:=][^{]+$",
		        *settings, G_REGEX_CASELESS, 0))
			return fail(err, EX_USAGE,
			    "%.*s would be committed: run 'nightdesk secret set NAME', and write {NAME} in place of the value",
			    (int)strcspn(*settings, ":="), *settings);
	return true;
}

json_t *
mcp_options_front(const McpOptions *options, char **target, int count, GError **err)
{
	if (!holds_no_credential(options->env, err) ||
	    !holds_no_credential(options->headers, err))
		return NULL;
	g_autoptr(json_t) front = json_pack("{s{}}", "mcp");
	if ((count && !set_target(front, target, count, err)) ||
	    (options->env && !set_env(front, options->env, err)))
		return NULL;
	for (char **path = options->read; path && *path; path++)
		grant(front, "read", *path);
	for (char **path = options->write; path && *path; path++)
		grant(front, "write", *path);
	if (options->hosts)
		json_object_set_new(front, "hosts", json_object());
	for (char **host = options->hosts; host && *host; host++)
		json_object_set_new(
		    json_object_get(front, "hosts"), *host, json_object());
	if (options->unconfined)
		field_set_str(front, "sandbox", "none");

	g_autoptr(json_t) headers = json_array();
	for (char **header = options->headers; header && *header; header++)
		strings_add(headers, *header);
	if (options->headers)
		json_object_set(json_object_get(front, "mcp"), "header", headers);
	return g_steal_pointer(&front);
}
