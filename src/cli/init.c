/*
 * init.c - make a desk, and find a model for it.
 *
 * It only ever adds, so it is safe to run again: to finish what was interrupted,
 * to complete a clone, or to look for a model once more.
 */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/layout.h"
#include "base/note.h"
#include "base/prices.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/doctor.h"
#include "cli/example.h"
#include "cli/ticker.h"
#include "cli/unit.h"
#include "history/create.h"
#include "kits/kit.h"
#include "model/discover.h"
#include "model/provider.h"
#include "tools/tool.h"

#define DRAFT_DIR INBOX_DIR "/tmp"

/* Refuse a folder with other files in it: they would go into git, and to the model. */
static bool
check_vacant(const char *path, const char *example, GError **err)
{
	static const char *const ours[] = { CONFIG_FILE, PRICES_FILE, "approvals",
		"memory", "secrets", "spool", "timers", "tools", "work", ".git",
		".gitignore", "lost+found", NULL };
	g_autoptr(GDir) dir = g_dir_open(path, 0, err);
	if (!dir)
		return false;
	for (const char *name; (name = g_dir_read_name(dir));) {
		g_autofree char *original =
		    example ? g_build_filename(example, name, NULL) : NULL;
		if (!g_strv_contains(ours, name) &&
		    !(original && file_exists(AT_FDCWD, original)))
			return fail(err, EX_CANTCREAT,
			    "%s is no desk, and has other files in it (%s); name a new or empty folder",
			    path, name);
	}
	return true;
}

static bool
add_file(int root, const char *path, const char *source, GError **err)
{
	if (file_exists(root, path))
		return true;
	g_autoptr(GBytes) bytes = file_read(AT_FDCWD, source, MIB, err);
	if (!bytes ||
	    !file_deliver(root, DRAFT_DIR, path, g_bytes_get_data(bytes, NULL),
	        g_bytes_get_size(bytes), err))
		return false;
	return access(source, X_OK) < 0 || fchmodat(root, path, 0700, 0) == 0 ||
	    fail_errno(err, "make %s executable", path);
}

static bool
add_tree(int root, const char *path, const char *source, GError **err)
{
	if (!g_file_test(source, G_FILE_TEST_IS_DIR))
		return add_file(root, path, source, err);
	g_autoptr(GDir) dir = g_dir_open(source, 0, err);
	if (!dir || !file_make_dirs(root, path, err))
		return false;
	for (const char *name; (name = g_dir_read_name(dir));) {
		g_autofree char *to = g_build_filename(path, name, NULL);
		g_autofree char *from = g_build_filename(source, name, NULL);
		if (!add_tree(root, to, from, err))
			return false;
	}
	return true;
}

static bool
add_example(int root, const char *example, GError **err)
{
	g_autoptr(GPtrArray) paths = kit_paths(example);
	for (guint i = 0; i < paths->len; i++) {
		g_autofree char *folder = g_path_get_dirname(paths->pdata[i]);
		g_autofree char *from = g_build_filename(example, paths->pdata[i], NULL);
		if (!file_make_dirs(root, folder, err) ||
		    !add_file(root, paths->pdata[i], from, err))
			return false;
	}
	return true;
}

/*
 * An example's files are added first, and so override the skeleton's. The skeleton's
 * tools are left out.
 */
static bool
add_skeleton(int root, const char *example, GError **err)
{
	if (example && !add_example(root, example, err))
		return false;
	g_autofree char *skeleton = file_beside_program("share/skel/desk");
	g_autoptr(GDir) dir = g_dir_open(skeleton, 0, err);
	for (const char *name; dir && (name = g_dir_read_name(dir));) {
		g_autofree char *from = g_build_filename(skeleton, name, NULL);
		if (!(example && g_str_equal(name, TOOLS_DIR)) &&
		    !add_tree(root, name, from, err))
			return false;
	}
	return dir != NULL;
}

/* The format goes last: until it is there, running again lays down the rest. */
static bool
install_files(int root, const char *example, GError **err)
{
	g_autofree char *memory = file_beside_program("share/memory");
	g_autofree char *spool = file_beside_program("share/spool");
	return layout_make_dirs(root, err) && add_skeleton(root, example, err) &&
	    add_tree(root, "memory", memory, err) &&
	    add_tree(root, "spool", spool, err) &&
	    file_deliver(
	        root, DRAFT_DIR, FORMAT_FILE, FORMAT_TEXT, strlen(FORMAT_TEXT), err);
}

static bool
make_desk(const char *path, const char *example, bool *made, GError **err)
{
	if (g_mkdir_with_parents(path, 0700) < 0)
		return fail_errno(err, "create %s", path);
	autoclose int root = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (root < 0)
		return fail_errno(err, "open %s", path);
	*made = !file_exists(root, FORMAT_FILE);
	if (!*made && example)
		return fail(err, EX_CANTCREAT,
		    "there is already a desk at %s; name a new folder, or use 'nightdesk add'",
		    path);
	if (*made && !check_vacant(path, example, err))
		return false;
	/* Also for an existing desk: git leaves a clone readable by all. */
	if (fchmod(root, 0700) < 0)
		return fail_errno(err, "make the desk private");
	return !*made || install_files(root, example, err);
}

/* Copy the key to secrets/, since cron and services lack this shell's environment. */
static bool
keep_key(int root, Secrets *secrets, const char *name, GError **err)
{
	g_autofree char *path = g_build_filename("secrets", name, NULL);
	return file_exists(root, path) ||
	    secrets_save(root, name, secrets_get(secrets, name, NULL), err);
}

static bool
append_model(int root, const Config *config, json_t *options, GError **err)
{
	g_autoptr(GString) block = g_string_new("\nmodel:\n");
	const char *key;
	json_t *value;
	json_object_foreach(options, key, value)
		note_append_field(g_string_append(block, "  "), key, value);

	g_autofree char *text = g_strconcat(config->text, block->str, NULL);
	g_autoptr(Config) amended = config_parse(text, NULL);
	if (!amended)
		return fail(err, EX_CONFIG,
		    "cannot add to " CONFIG_FILE
		    " as it is written; please put this in:%s",
		    block->str);

	autoclose int fd = openat(root, CONFIG_FILE, O_WRONLY | O_APPEND | O_CLOEXEC);
	return (fd >= 0 && file_write_all(fd, block->str, block->len) &&
	           fsync(fd) == 0) ||
	    fail_errno(err, "write " CONFIG_FILE);
}

static void
probe_sandbox(const Cli *cli)
{
	Awaited probe = { 0 };
	spawn_start(&(SpawnRequest){ .argv = (const char *const[]){ "true", NULL },
	    .sandbox.desk = cli->path,
	    .timeout = G_TIME_SPAN_MINUTE,
	    .done = awaited_child_done,
	    .data = &probe });
	g_autofree char *failure = await_failure(&probe);
	if (failure)
		printf(
		    "Warning: the sandbox %s.\nUntil it works, the shell and the tools fail, and mail waits.\n",
		    failure);
}

static void
say_what_to_try(const Cli *cli)
{
	g_autofree char *nightdesk = cli_invocation(cli), *desk = cli_quote_desk(cli);
	if (!file_exists(cli->root, TOOLS_DIR "/pin")) {
		printf("Try: %s send --wait Hello\n", nightdesk);
		return;
	}
	printf("\nHave it ask to use a tool, approve that, and see what it did:\n"
	       "  %s send --wait 'Use the pin tool to pin the text: Bins go out'\n"
	       "  mv %s/approvals/pending/*.md %s/approvals/approved/\n"
	       "  %s run --once\n"
	       "  %s read\n",
	    nightdesk, desk, desk, nightdesk, nightdesk);
}

static void
say_chosen(const Model *model)
{
	g_autofree char *name = text_line(model->name, 200);
	printf("It uses %s at %s", name, model->url);
	if (model->key)
		printf(", with the key in secrets/%s", model->key);
	puts(field_bool(model->options, "remote") ? ", which passes all on to its cloud."
	                                          : ".");
	g_autofree char *warning = model_price_warning(model);
	if (warning)
		printf("Note: %s.\n", warning);
	if (model->window < SMALL_WINDOW)
		printf("Warning: its window is only %" G_GINT64_FORMAT
		       " tokens; " WINDOW_REMEDY ".\n",
		    model->window);
}

static void
say_none(const Cli *cli, const GPtrArray *misses)
{
	puts("It has no model yet: no key is set, and no server has one.");
	for (guint i = 0; i < misses->len; i++) {
		g_autofree char *miss = text_line(misses->pdata[i], 300);
		printf("  %s\n", miss);
	}
	g_autofree char *nightdesk = cli_invocation(cli);
	puts("Set one of these, or start a server such as Ollama:");
	for (const Provider *provider = providers; provider->key; provider++)
		printf("  %s\n", provider->key);
	printf("Then run '%s init' again.\n"
	       "In the source tree, scripts/local-model starts a small model.\n",
	    nightdesk);
}

static bool
find_model(Cli *cli, const char *url, const char *name, GError **err)
{
	g_autoptr(Config) config = config_load(cli->root, err);
	if (!config)
		return false;
	if (config_get(config, "model")) {
		puts("It has a model; to change that, edit " CONFIG_FILE ".");
		return true;
	}

	g_autoptr(Secrets) secrets = secrets_load(cli->root);
	g_autoptr(GPtrArray) misses = g_ptr_array_new_with_free_func(g_free);
	Ticker *ticker = ticker_begin("looking for a model");
	g_autoptr(json_t) options = model_discover(secrets, url, name, misses);
	ticker_end(ticker);
	if (!options && (url || name))
		return fail(
		    err, EX_UNAVAILABLE, "no model at %s", (char *)misses->pdata[0]);
	if (!options) {
		say_none(cli, misses);
		return true;
	}
	g_autoptr(Model) model = model_new(options, cli->root);
	if ((model->key && !keep_key(cli->root, secrets, model->key, err)) ||
	    !append_model(cli->root, config, options, err))
		return false;
	say_chosen(model);
	say_what_to_try(cli);
	return true;
}

bool
cmd_init(Cli *cli, GError **err)
{
	g_autofree char *url = NULL, *name = NULL, *wanted = NULL;
	gboolean service = FALSE;
	const GOptionEntry options[] = {
		{ "service", 0, 0, G_OPTION_ARG_NONE, &service,
		    "Also write a systemd user unit for it", NULL },
		{ "url", 0, 0, G_OPTION_ARG_STRING, &url,
		    "Ask only this server for a model; the base, up to /v1", "URL" },
		{ "model", 0, 0, G_OPTION_ARG_STRING, &name, "Take this model", "NAME" },
		{ "example", 0, 0, G_OPTION_ARG_STRING, &wanted,
		    "Start from an example: ops, mail, newsroom or repo", "NAME" },
		{ 0 },
	};
	if (!cli_parse(cli, options, 0, 1, err))
		return false;
	if (cli->argc)
		cli_name_desk(cli, cli->argv[0]);

	g_autoptr(json_t) kit = wanted ? kit_find(wanted, true, err) : NULL;
	const char *example = field_str(kit, "folder");
	if (wanted && !example)
		return false;

	bool made = false;
	if (!make_desk(cli->path, example, &made, err) ||
	    (cli->root = layout_open(cli->path, err)) < 0 ||
	    !layout_make_dirs(cli->root, err))
		return false;
	printf(made ? "Made a desk at %s.\n" : "There is already a desk at %s.\n",
	    cli->path);
	probe_sandbox(cli);
	fflush(stdout);

	/* A desk without a model still needs its history. */
	bool settled = find_model(cli, url, name, err);
	if (example)
		example_introduce(example, cli->root);
	return history_create(cli->path, settled ? err : NULL) && settled &&
	    (!service || unit_install(cli, err));
}
