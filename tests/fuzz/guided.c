/*
 * guided.c - the target named by $FUZZ_TARGET, for libFuzzer.
 *
 * Its seeds are written to the current directory. Without a name, it lists them all.
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "fuzz.h"

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t room, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *bytes, size_t size, size_t room);

static const Target *target;

int
LLVMFuzzerInitialize(G_GNUC_UNUSED int *argc, G_GNUC_UNUSED char ***argv)
{
	abort_on_warnings();
	const char *name = g_getenv("FUZZ_TARGET");
	for (size_t i = 0; targets[i]; i++)
		if (!name)
			puts(targets[i]->name);
		else if (g_str_equal(targets[i]->name, name))
			target = targets[i];
	if (!target)
		exit(name != NULL);

	for (size_t i = 0; target->seeds[i]; i++) {
		g_autofree char *path = g_strdup_printf("seed-%zu", i);
		g_autoptr(GString) text = seed_text(target->seeds[i]);
		g_file_set_contents(path, text->str, (gssize)text->len, NULL);
	}
	return 0;
}

int
LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	g_autoptr(GBytes) input = g_bytes_new(bytes, size);
	target->check(input);
	return 0;
}

/* jansson and libyaml give no coverage, so blind changes alone would seldom get past
 * them. */
size_t
LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t room, unsigned seed)
{
	if (seed % 2)
		return LLVMFuzzerMutate(bytes, size, room);
	g_autoptr(GRand) dice = g_rand_new_with_seed(seed);
	g_autoptr(GString) input = g_string_new_len((const char *)bytes, (gssize)size);
	mutate(input, target, dice);
	memcpy(bytes, input->str, MIN(input->len, room));
	return MIN(input->len, room);
}
