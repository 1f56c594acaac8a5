/* config.h - the configuration file, read into settings, clusters, providers and groups. */
#pragma once

#include "net/http.h"
#include "provider/close.h"
#include "provider/op.h"
#include "provider/registry.h"
#include "sys/log.h"

#define DEFAULT_CONFIG_PATH "/etc/burstd/burstd.conf"

/* "[CLUSTER:]NAMESPACE/NAME". The name is NULL if it is not set. */
struct config_map_name {
	const char *cluster_name, *namespace, *name;
	size_t cluster;
};

struct settings {
	const char *status_file, *state_dir, *priority_file;
	struct config_map_name priority_map, status_map;
	const char *address;
	enum log_level log_level;
	enum log_format log_format;
	const char *node_name;
	int64_t batch_window_ms, watch_period_ms;

	bool leader_elect;
	const char *namespace, *lease_name;
	int64_t lease_duration_ms;

	int64_t taint_pause_ms, eviction_time_ms, recheck_ms;
	int max_grace_s;
	bool cordons, evicts_daemons_when_empty, evicts_daemons_when_occupied;

	struct policy policy;
	struct group_policy group_policy;
};

struct cluster_settings {
	const char *name;
	const char *kubeconfig, *context;
	const char *burst_from_name, *virtual_node;
	size_t burst_from;
	int64_t burst_delay_ms, burst_hold_ms, burst_timeout_ms;
};

/* A group as the file gives it. */
struct group_settings {
	struct subject subject;
	const char *provider_name, *cluster_name;
	struct strings sizes;
	int64_t shutdown_timeout_ms;
	bool forces_off;
};

struct machine_settings {
	const char *name, *group_name;
	struct shape declared;
	struct group_settings *group;
	void *of_provider;
};

struct config {
	struct conf conf; /* its errors, if there are any, say why the rest is incomplete */
	struct arena arena;
	struct settings settings;
	VEC(struct cluster_settings) clusters;
	VEC(struct provider *) providers;
	VEC(struct group_settings *) groups;
	VEC(struct machine_settings *) machines;
};

enum config_use {
	CONFIG_WHOLE,	     /* credentials must be there too */
	CONFIG_FILE_ONLY,    /* missing credentials are noted in each provider's `mistake` */
	CONFIG_NO_PROVIDERS, /* and so is anything wrong in a provider's section */
};

/* Never NULL. */
struct config *config_load(const char *path, enum config_use use);
void config_free(struct config *config);
void config_log_errors(const struct config *config);
/* A group that the provider found by its tags, with every setting at its default. */
struct group_settings *config_add_discovered(struct config *config, struct provider *provider,
					     const struct discovered *found, struct err *err);

/* The key tables, which the reference manual is made from. */
extern const struct conf_key settings_keys[], policy_keys[], group_policy_keys[], cluster_keys[],
	provider_keys[], https_keys[], cloud_keys[], metal_keys[], discovery_keys[], group_keys[],
	pool_maker_keys[], metal_group_keys[], machine_keys[], shape_keys[];
