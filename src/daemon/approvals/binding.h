/*
 * binding.h - find out what a call would act on, so that an approval covers just that.
 *
 * That is the tool's files, its preview, and the files that the arguments name. For a
 * call outside the sandbox it is also the thread's whole folder, and whatever else the
 * thread wrote. The files are read off the main loop.
 */
#pragma once

#include "daemon/tools/call.h"

/* Everything is borrowed. */
typedef struct {
	json_t *bound; /* as in Request; NULL, and an error, if the call cannot be made */
	json_t *texts; /* {path: text} of the small files that it names */
	bool private;  /* a file is, and so a request must be */
	const char *error;
	bool external; /* the error is a tool's output */
} Binding;

/* Gets the call back, possibly at once. */
typedef void BindingDone(Call *call, const Binding *binding, void *data);

/* For a request. */
void binding_take(Call *call, BindingDone *done, void *data);

/*
 * Just before a call that was approved as issued. This waits until nothing else can
 * write the files, and keeps it so for the rest of the call. Without preview, the text
 * in issued is taken to hold still.
 */
void binding_hold(
    Call *call, json_t *issued, bool preview, BindingDone *done, void *data);
