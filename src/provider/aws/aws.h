/* aws.h - AWS Auto Scaling groups. */
#pragma once

#include "provider/provider.h"

extern const struct provider_type aws_provider;
