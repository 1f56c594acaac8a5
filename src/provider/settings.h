/* settings.h - what providers share in reading their settings. */
#pragma once

#include "provider/provider.h"

conf_parser conf_url;	 /* const char *: https, or http on loopback; no slash at the end */
conf_parser conf_secret; /* const char *, noted so that it is never shown */

conf_parser conf_metadata_url; /* the same, and plain http may go anywhere */

/* Checks that the text can stand in a host name. */
int require_host_name(const char *text, struct err *err);
/* An open_group for a provider that only turns listed machines on and off. */
int open_inventory(struct provider_group *subject, struct err *err);
/* Checks that there is a secret, in the file if one is named. */
int require_secret(const char *file, const char *otherwise, const char *how_to_give_it,
		   struct err *err);
