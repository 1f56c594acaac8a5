/* account.h - the settings of one Azure provider, and of its groups. */
#pragma once

#include "provider/op.h"
#include "provider/sizing.h"

/* A tag's name may not hold a slash. */
#define OWNER_TAG "burstd-group"

/* The settings, from the file, the environment and azure.json, in that order. */
struct azure {
	const char *config_file, *cloud;
	const char *tenant, *client_id, *secret_file, *secret, *federated_token_file;
	const char *managed_identity; /* "on", "off", or NULL */
	const char *identity_id;
	const char *subscription, *resource_group, *location;
	const char *vm_type;
	const char *cluster_name, *cluster_resource_group;
	const char *login_url, *metadata_url;

	const char *audience;
	char *token;
};

struct azure_group {
	const char *vm_type;
	const char *template_vm, *spec_file, *join_script;
	const char *subnet;
	bool deallocates;

	const struct azure_kind *kind;
	char size[80]; /* whose hardware is known */
	struct hardware hardware;
	int64_t bucket_full_ms; /* when its allowance of writes will be whole again */
};

/* Scale sets, agent pools and plain VMs each do the provider's job in their own way. */
struct azure_kind {
	const char *name;
	enum group_style style;
	op_fn *describe, *list, *add, *remove, *cancel, *destroy;
};

static inline struct azure *azure_of(const struct op *op)
{
	return op->provider->state;
}

static inline struct azure_group *azure_group_of(const struct op *op)
{
	return op->subject->settings;
}
