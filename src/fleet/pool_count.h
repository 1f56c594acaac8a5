/*
 * pool_count.h - whether a pool's count is to be believed. We expect one for each machine that we
 * have not sent away, and one for each place. While a list says otherwise, nothing is ordered.
 */
#pragma once

#include "fleet/link.h"

/* In a tick, after its machines have been heard. */
void pool_judge_count(struct group *group);
int pool_expected_count(const struct group *group);
/* Takes back so many places of that state, the newest first. */
void pool_withdraw_places(struct group *group, enum machine_state state, int count);
void pool_fail_places(struct group *group, const struct err *err, int64_t ordered_before_ms);
void pool_close_order(struct group *group);
/* An order that another leader, or we before a restart, may have sent. `from` may equal `to`. */
void pool_inherit_order(struct group *group, int from, int to, int tries);
