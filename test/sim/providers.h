/* providers.h - Civo's pools, Hetzner's servers, and the rack's Redfish controllers. */
#pragma once

#include "request.h"

int providers_answer(const struct request *request, struct answer *answer);
bool providers_hang(const struct request *request);
