/* credentials.h - where AWS credentials come from. Metadata endpoints are never tried unasked. */
#pragma once

#include "provider/aws/account.h"

int aws_open_credentials(struct aws *aws, struct arena *arena, struct err *err);
void aws_renew(struct op *op);
