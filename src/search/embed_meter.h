/*
 * embed_meter.h - what embeddings may cost, and have cost.
 */
#pragma once

#include "base/json.h"
#include "base/limits.h"

typedef struct {
	Spend allowed, used; /* their runs play no part */
	bool exhausted;      /* a request was not made, for want of allowance */
} EmbedMeter;

typedef struct {
	double usd_per_token;
	bool is_guess;
} EmbedPrice;

/* From a checked embeddings: section. root is the desk, for its prices. */
EmbedPrice embed_price(const json_t *options, int root);

/* "PROBLEM; REMEDY" if the price can only be guessed; else NULL. options may be NULL. */
char *embed_price_warning(const json_t *options, int root);

/* Whether so many more tokens are allowed. meter may be NULL, and then allows all. */
bool embed_meter_allows(EmbedMeter *meter, EmbedPrice price, gint64 tokens);
void embed_meter_add(EmbedMeter *meter, EmbedPrice price, gint64 tokens);
