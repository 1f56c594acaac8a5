/* sizes.h - what a VM size offers, and cluster-autoscaler's template tags. */
#pragma once

#include "base/json.h"
#include "provider/op.h"

/* Ends a describe: arm_work's hardware and tagged shape, and what the size offers. */
void azure_describe_size(struct op *op, const char *size, const char *location,
			 const struct json *zones);
void azure_read_tags(struct op *op, const struct json *tags);
