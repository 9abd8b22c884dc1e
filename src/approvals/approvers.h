/*
 * approvers.h - the config's approvers: section, and who counts as whom.
 *
 *	approvers:
 *	  alice: {key: ssh-ed25519 AAAA..., telegram: 1234}
 *	  me: {key: ssh-ed25519 AAAA..., owner: true}
 *
 * No key or user id belongs to two names. Returned names live as long as config.
 */
#pragma once

#include "base/config.h"

/* The person behind every unsigned decision, and behind approvers with owner: true. */
#define OWNER "owner"

bool approvers_check(Config *config, GError **err);

/* Whether there is anyone besides the owner. */
bool approvers_have_second(const Config *config);

/* The person whose vote an approver casts: that name, or OWNER. NULL if unknown. */
const char *approvers_person(const Config *config, const char *name);

const char *approvers_by_user(
    const Config *config, const char *channel, const char *user);

/* key is as signature_key() gives it. */
const char *approvers_by_key(const Config *config, const char *key);
