/*
 * seeded.c - every target, on its seeds and on the same mutations each time.
 */
#include <signal.h>
#include <stdio.h>

#include "fuzz.h"

#define ROUNDS 1000

/* What to show when a property fails. */
static const GString *in_hand;

static void
show_input(G_GNUC_UNUSED int number)
{
	/* NOLINTBEGIN(bugprone-signal-handler): only abort() raises it */
	g_autofree char *base64 = g_base64_encode((guchar *)in_hand->str, in_hand->len);
	fprintf(stderr, "the input, in base64: %s\n", base64);
	/* NOLINTEND(bugprone-signal-handler) */
}

static void
try_target(const Target *target)
{
	g_autoptr(GRand) dice = g_rand_new_with_seed(1);
	guint seeds = g_strv_length((GStrv)target->seeds);
	for (guint round = 0; round < ROUNDS; round++) {
		g_autoptr(GString) text = seed_text(target->seeds[round % seeds]);
		for (guint changes = round / seeds % 5; changes; changes--)
			mutate(text, target, dice);
		in_hand = text;
		g_autoptr(GBytes) input = g_bytes_new(text->str, text->len);
		target->check(input);
	}
}

int
main(void)
{
	abort_on_warnings();
	signal(SIGABRT, show_input);
	for (size_t i = 0; targets[i]; i++) {
		fprintf(stderr, "%d inputs for %s\n", ROUNDS, targets[i]->name);
		try_target(targets[i]);
	}
	return 0;
}
