/* settings.h - what providers share in reading their settings. */
#pragma once

#include "base/conf.h"

conf_parser conf_url;	 /* const char *: https, or http on loopback; no slash at the end */
conf_parser conf_secret; /* const char *, noted so that it is never shown */

/* Checks that there is a secret, in the file if one is named. */
int require_secret(const char *file, const char *otherwise, const char *how_to_give_it, struct err *err);
