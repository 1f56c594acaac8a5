/* login.h - a controller's account: the provider gives it, and a machine may have its own. */
#pragma once

#include "provider/provider.h"

struct login {
	const char *username, *password_file;
};

/* For a provider's state and a machine's settings, which must each start with a struct login. */
#define LOGIN_KEYS                                                                                 \
	{ CONF_KEY("username", conf_string, struct login, username),                               \
	  .help = "the controller's account" },                                                    \
		{ CONF_KEY("password-file", conf_path, struct login, password_file),               \
		  .help = "a file that holds its password" }

/* Fills in what the machine's own lacks, and checks the result. */
int login_complete(struct login *login, const struct provider *provider, struct err *err);
