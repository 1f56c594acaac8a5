#include "provider/settings.h"

#include <ctype.h>
#include <string.h>

#include "base/str.h"
#include "net/url.h"
#include "sys/file.h"
#include "sys/secret.h"

int conf_metadata_url(struct conf *conf, const char *text, void *field, struct err *err)
{
	char *copy = arena_strdup(conf->arena, text);
	struct url url;

	if (url_parse(&url, text, err) < 0)
		return -1;
	if (*url.userinfo)
		return err_set(err, ERR_CONFIG, "a name and password do not belong in the URL");
	while (str_ends(copy, "/"))
		copy[strlen(copy) - 1] = '\0';
	*(const char **)field = copy;
	return 0;
}

int conf_url(struct conf *conf, const char *text, void *field, struct err *err)
{
	struct url url;

	if (url_parse(&url, text, err) == 0 && !url.secure && !host_is_loopback(url.server.host))
		return err_set(err, ERR_CONFIG, "plain http:// is for loopback only");
	return conf_metadata_url(conf, text, field, err);
}

int require_host_name(const char *text, struct err *err)
{
	for (const char *c = text; *c; c++) {
		if (!isalnum((unsigned char)*c) && *c != '-')
			return err_set(
				err, ERR_CONFIG,
				"%s becomes part of a host name: use letters, digits and \"-\"",
				text);
	}
	return 0;
}

int conf_secret(struct conf *conf, const char *text, void *field, struct err *err)
{
	secret_note(text);
	return conf_string(conf, text, field, err);
}

int open_inventory(struct provider_group *subject, struct err *err)
{
	subject->group.style = GROUP_INVENTORY;
	return subject->has_inventory ?
		       0 :
		       err_set(err, ERR_CONFIG, "no [machine] section names this group");
}

int require_secret(const char *file, const char *otherwise, const char *how_to_give_it,
		   struct err *err)
{
	struct buf text = { 0 };
	int result = file ? file_read_secret(file, &text, err) : 0;

	buf_free(&text);
	if (!file && str_empty(otherwise))
		return err_set(err, ERR_CONFIG, "needs %s", how_to_give_it);
	return result;
}
