/* login.h - which cloud, who we are, and getting a token. */
#pragma once

#include "provider/op.h"

int azure_open_login(struct provider *provider, struct arena *arena, struct err *err);
void azure_renew(struct op *op);
