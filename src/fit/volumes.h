/* volumes.h - can a node reach and attach the volumes of a pod's claims? */
#pragma once

#include "fit/trial_state.h"
#include "fit/verdict.h"

/* The pod must have claims. Unless the answer is yes, appends the reason to `why` if given. */
enum fit volumes_fit(struct trial *trial, const struct pod *pod, const struct node_info *node,
		     struct buf *why);
