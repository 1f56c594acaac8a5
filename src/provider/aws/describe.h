/* describe.h - what a group's next instance would be, from its launch template and its tags. */
#pragma once

#include "base/json.h"
#include "provider/op.h"

/* Ends a describe. */
void aws_describe_group(struct op *op, const struct json *group);
