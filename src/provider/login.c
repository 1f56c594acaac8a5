#include "provider/login.h"

#include "base/str.h"
#include "provider/settings.h"

int login_complete(struct login *login, const struct provider *provider, struct err *err)
{
	const struct login *shared = provider->state;

	login->username = str_or(login->username, shared->username);
	login->password_file = str_or(login->password_file, shared->password_file);
	if (!login->username)
		return err_set(err, ERR_CONFIG, "needs username, here or in its provider");
	return require_secret(login->password_file, NULL, "password-file, here or in its provider",
			      err);
}
