#include "plan/result.h"

const char *const pod_outcome_names[] = {
	"ignored", "delayed", "fits", "upcoming", "ordered", "blocked",
};

const char *const node_outcome_names[] = { "kept", "unneeded", "removed", "rescued", "unjudged" };
