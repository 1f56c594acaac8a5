/* providers.h - Civo's pools, Hetzner's servers, and a Redfish controller for each of the rack's.
 */
#pragma once

#include "request.h"

int providers_answer(const struct request *request, struct answer *answer);
bool providers_hang(const struct request *request);
