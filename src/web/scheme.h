/*
 * scheme.h - the ways in which the sender of a webhook proves who it is.
 *
 * A signature covers the body's raw bytes, so nothing is parsed before this.
 */
#pragma once

#include "base/clock.h"
#include "web/incoming.h"

#define SCHEME_NAMES JSON_TEXT([ "standard", "github", "stripe", "slack", "bearer" ])

/* How far from now a signed time may be. */
#define SCHEME_WINDOW (5 * G_TIME_SPAN_MINUTE)

typedef struct {
	const char *name;
	/* The error is fit for the sender to read. */
	bool (*verify)(
	    const Incoming *incoming, const char *secret, Time now, GError **err);
	const char *id;  /* a template of payload.h, of what the proof covers; or NULL */
	bool signs_body; /* so that, for want of an id, the body can stand for one */
} Scheme;

/* name is one of SCHEME_NAMES. */
const Scheme *scheme_find(const char *name);
