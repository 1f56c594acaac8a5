/* azure.h - what the sources of the Azure provider share. */
#pragma once

#include "provider/rest.h"
#include "provider/sizing.h"

#define COMPUTE_VERSION "2024-07-01"
#define NETWORK_VERSION "2023-09-01"
#define DISK_VERSION "2023-10-02"
#define AKS_VERSION "2024-09-01"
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

extern const struct azure_kind azure_scale_set, azure_agent_pool, azure_plain_vms;

typedef void arm_item_fn(struct op *op, const struct json *item);

/* op->work, for every operation of this provider. */
struct arm_work {
	void *own; /* the kind's */
	arm_item_fn *on_item;
	op_fn *after_pages, *after_change;
	const char *poll_url;
	bool polls_status;
	bool accepts_early; /* though more steps follow */
	int64_t poll_ms;
	struct shape tagged;
	struct hardware hardware;
};

static inline struct azure *azure_of(const struct op *op)
{
	return op->provider->state;
}

static inline struct azure_group *azure_group_of(const struct op *op)
{
	return op->subject->settings;
}

/* arm.c */
struct arm_work *arm_work(struct op *op);
/* A path in the resource group. `type` is like "Compute/virtualMachines"; `name` may be NULL. */
const char *arm_id(struct op *op, const char *type, const char *name);
const char *arm_url(struct op *op, const char *id, const char *rest); /* adds the api-version */
void arm_list(struct op *op, const char *url, arm_item_fn *on_item, op_fn *then);
/* Sends a change and follows it to its end. `w` may be NULL. With op_done next, it is "accepted"
 * early. */
void arm_change(struct op *op, struct rest_request request, struct json_writer *w, op_fn *then);
/* Waits until the pool may be changed again. Orders that come meanwhile go out together. */
void arm_when_allowed(struct op *op, op_fn *step);
void arm_explain(const struct rest_reply *reply, struct err *err);
/* From provisioningState and, where it was asked for, the instance view. */
struct instance arm_instance(struct op *op, const struct json *vm);
/* Fails the op: the group's name is not of this kind, and may be of the other. */
void arm_fail_for_kind(struct op *op, const char *lacking, const char *other_type,
		       const char *advice);

/* sizes.c. Ends a describe: arm_work's hardware and tagged shape, and what the size offers. */
void azure_describe_size(struct op *op, const char *size, const char *location,
			 const struct json *zones);
void azure_read_tags(struct op *op, const struct json *tags);

/* login.c */
int azure_open_login(struct provider *provider, struct arena *arena, struct err *err);
void azure_renew(struct op *op);

/* scale_set.c */
void azure_discover(struct op *op);
