/*
 * vm_recipe.h - how a plain VM is made: from a template VM and its NIC, or from a file that holds
 * the two. Only listed settings are copied, so no id, disk or secret of the template comes along.
 */
#pragma once

#include "provider/azure/arm.h"

struct vm_recipe {
	const struct json *vm, *nic;
};

/* Leaves a struct vm_recipe in arm_work's `own`. */
void recipe_read(struct op *op, op_fn *then);
void recipe_write_nic(struct op *op, struct json_writer *w);
int recipe_write_vm(struct op *op, struct json_writer *w, struct err *err);
const char *nic_id(struct op *op, const char *vm_name);
