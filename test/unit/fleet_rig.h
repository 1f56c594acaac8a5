/* fleet_rig.h - a fleet of one cluster and one group, with no provider and no API server. */
#pragma once

#include "fleet/cluster.h"
#include "fleet/link.h"

struct rig {
	struct config config;
	struct cluster_settings cluster_settings;
	struct group_config group_config;
	struct fleet fleet;
	struct cluster *cluster;
	struct group *group;
};

/* The cluster is listed, and we lead it. */
void rig_open(struct rig *rig, enum group_style style);
void rig_close(struct rig *rig);
/* A machine with this name and id, whose marks have been read. */
struct machine *rig_machine(struct rig *rig, const char *name, enum machine_state state);
/* Applies the object, and matches the Nodes again. */
void rig_apply(struct rig *rig, enum kind kind, const char *format, ...) PRINTF(3, 4);
/* `more` is further members of the Node, each after a comma. */
void rig_node(struct rig *rig, const char *name, bool is_ready, const char *more);
