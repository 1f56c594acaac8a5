/* etcd.h - each cluster's versions and events, and its backup. */
#pragma once

#include "world.h"

/* Each gives the object a new version, and tells the watches: ADDED, MODIFIED or DELETED. */
void node_changed(struct host *host, const char *type);
void pod_changed(struct sim_pod *pod, const char *type);
void budget_changed(void);

void etcd_back_up(struct sim_cluster *cluster);
/* The API server goes down, and comes back with the backup. */
void etcd_begin_restore(struct sim_cluster *cluster);
void etcd_step(void);
