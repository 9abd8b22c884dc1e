#include "cli/price_warnings.h"

#include "model/configured.h"
#include "search/embed_meter.h"

json_t *
cli_price_warnings(const Cli *cli, Config *config)
{
	json_t *warnings = configured_price_warnings(config, cli->root);
	g_autofree char *warning = config
	    ? embed_price_warning(config_get(config, "embeddings"), cli->root)
	    : NULL;
	if (warning)
		strings_add(warnings, warning);
	return warnings;
}
