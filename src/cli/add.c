/*
 * add.c - nightdesk add: lay a kit, or other people's skills, into a desk.
 */
#include <stdio.h>

#include "cli/add_skills.h"
#include "cli/commands.h"
#include "cli/example.h"
#include "kits/kit.h"

static bool
list_kits(void)
{
	g_autoptr(json_t) kits = kit_list(), rows = json_array();
	for (size_t i = 0; i < json_array_size(kits); i++) {
		const json_t *kit = json_array_get(kits, i);
		json_array_append_new(rows,
		    json_pack("[ss]", field_str(kit, "name"), field_str(kit, "about")));
	}
	cli_print_columns((const char *[]){ "KIT", "GIVES THE DESK", NULL }, rows);
	return true;
}

static bool
add_kit(Cli *cli, const char *name, GStrv options, GError **err)
{
	g_autoptr(json_t) kit = kit_find(name, false, err);
	if (!kit && g_file_test(name, G_FILE_TEST_IS_DIR))
		g_prefix_error(err, "for the skills in that folder, say ./%s: ", name);
	g_autoptr(Config) config = kit ? config_load(cli->root, err) : NULL;
	if (!config)
		return false;
	const char *folder = field_str(kit, "folder");
	g_autoptr(Addition) addition = addition_new(cli->path, cli->root);
	if (!kit_check_room(addition, folder, err))
		return false;

	g_autoptr(json_t) plan = NULL;
	if (kit_has_setup(folder)) {
		if (!(plan = kit_set_up(folder, cli->path, options, &cli->status, err)))
			return cli->status != 0;
	} else if (*options) {
		return fail(err, EX_USAGE, "the kit %s takes no options", name);
	}
	g_autofree char *message =
	    g_strdup_printf("Add the %s kit", field_str(kit, "name"));
	if (!kit_add(addition, folder, json_object_get(plan, "files"), err) ||
	    !addition_apply(addition, message, err))
		return false;

	printf("Added %s: %s\n", field_str(kit, "name"), field_str(kit, "about"));
	if (plan) {
		puts(field_str(plan, "say"));
		kit_start(folder, cli->path);
	} else {
		example_introduce(folder, cli->root);
	}
	addition_print_left_out(addition);
	return true;
}

/* The kits' options, which go to their setup. Each may be repeated. */
static const char *const kit_options[][3] = {
	{ "provider", "NAME", "search: searxng, brave or tavily" },
	{ "url", "URL", "search, calendar, mail: the server, or an .ics address" },
	{ "user", "NAME", "calendar, mail: the login; its password goes on stdin" },
	{ "ca", "FILE", "search, calendar, mail: a private CA to verify the server by" },
	{ "calendar", "NAME", "calendar: the one that gets new events" },
	{ "remind", "MINUTES",
	    "calendar: wake so long before an appointment; 0 for never" },
	{ "smtp", "URL", "mail: the server that sends" },
	{ "from", "ADDRESS", "mail: the sender, as in 'Ann Lee <ann@example.com>'" },
	{ "maildir", "DIR", "mail: a new folder for the copy of your mail" },
	{ "at", "TIME", "brief: the time of day" },
	{ "feed", "URL", "brief: a feed to read; repeat it for more" },
};
#define KIT_OPTIONS G_N_ELEMENTS(kit_options)

bool
cmd_add(Cli *cli, GError **err)
{
	gboolean yes = FALSE;
	GStrv values[KIT_OPTIONS] = { 0 };
	GOptionEntry options[KIT_OPTIONS + 2] = {
		{ "yes", 'y', 0, G_OPTION_ARG_NONE, &yes, "Add skills without asking",
		    NULL },
	};
	for (size_t i = 0; i < KIT_OPTIONS; i++)
		options[i + 1] =
		    (GOptionEntry){ kit_options[i][0], 0, 0, G_OPTION_ARG_FILENAME_ARRAY,
			    &values[i], kit_options[i][2], kit_options[i][1] };
	bool opened = cli_open(cli, options, 0, 1, err);

	g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
	for (size_t i = 0; i < KIT_OPTIONS; i++) {
		g_auto(GStrv) given = values[i];
		for (char **value = given; value && *value; value++) {
			g_autofree char *option =
			    g_strdup_printf("--%s=%s", kit_options[i][0], *value);
			g_strv_builder_add(builder, option);
		}
	}
	g_auto(GStrv) passed = g_strv_builder_end(builder);
	if (!opened)
		return false;
	if (!cli->argc)
		return list_kits();
	if (!add_skills_takes(cli->argv[0]))
		return add_kit(cli, cli->argv[0], passed, err);
	return *passed ? fail(err, EX_USAGE, "skills take no option but --yes")
	               : add_skills(cli, cli->argv[0], yes, err);
}
