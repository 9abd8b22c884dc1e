#include "desk/shell.h"

Child *
shell_start(
    Desk *desk, const char *command, GTimeSpan timeout, SpawnDone *done, void *data)
{
	return spawn_start(&(SpawnRequest){
	    .argv = (const char *[]){ "/bin/sh", "-c", "--", command, NULL },
	    .sandbox = { .desk = desk->path, .work = true, .memory = SANDBOX_MEMORY },
	    .timeout = timeout,
	    .done = done,
	    .data = data,
	});
}
