/* arm.h - Resource Manager's conventions: paths, pages, errors and asynchronous operations. */
#pragma once

#include "provider/azure/account.h"
#include "provider/rest.h"

#define COMPUTE_VERSION "2024-07-01"
#define NETWORK_VERSION "2023-09-01"
#define DISK_VERSION "2023-10-02"
#define AKS_VERSION "2024-09-01"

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
