#include "kube/kubeconfig.h"

#include <string.h>

#include "base/base64.h"
#include "base/json_write.h"
#include "base/str.h"
#include "base/yaml.h"
#include "net/url.h"
#include "sys/file.h"
#include "sys/os.h"
#include "sys/secret.h"

#define MAX_FILE_BYTES (4 * MIB)
#define SERVICE_ACCOUNT "/var/run/secrets/kubernetes.io/serviceaccount/"

static const char *beside(struct kube_access *access, const char *path, const char *name)
{
	const char *base = str_after_last(path, '/');

	return arena_printf(&access->arena, "%.*s%s", *name == '/' ? 0 : (int)(base - path), path,
			    name);
}

static int read_file(struct kube_access *access, const char *path, bool is_secret,
		     const char **text, struct err *err)
{
	struct buf contents = { 0 };
	int result = is_secret ? file_read_secret(path, &contents, err) :
				 file_read_text(path, MAX_FILE_BYTES, &contents, err);

	*VEC_ADD_IN(&access->arena, &access->files) = arena_strdup(&access->arena, path);
	*text = buf_finish(&contents, &access->arena);
	return result;
}

/* From KEY-data, or else from the file that KEY names. */
static int read_pem(struct kube_access *access, const char *path, const struct json *object,
		    const char *key, const char **pem, struct err *err)
{
	const char *data = json_string(object, arena_printf(&access->arena, "%s-data", key));
	const char *file = json_string(object, key);
	struct buf decoded = { 0 };
	bool good;

	if (str_empty(data))
		return str_empty(file) ?
			       0 :
			       read_file(access, beside(access, path, file), false, pem, err);
	good = base64_decode(&decoded, data, strlen(data));
	*pem = buf_finish(&decoded, &access->arena);
	if (str_eq(data, "DATA+OMITTED") || str_eq(data, "REDACTED"))
		return err_set(err, ERR_CONFIG,
			       "%s-data is left out; use `kubectl config view --raw`", key);
	return good ? 0 : err_set(err, ERR_CONFIG, "%s-data is not base64", key);
}

static int read_cluster(struct kube_access *access, const char *path, const struct json *cluster,
			struct err *err)
{
	char *server = arena_strdup(&access->arena, str_or(json_string(cluster, "server"), ""));
	struct url url;

	while (str_ends(server, "/"))
		server[strlen(server) - 1] = '\0';
	access->server = str_has(server, "://") ?
				 server :
				 arena_printf(&access->arena, "https://%s", server);
	if (url_parse(&url, access->server, err) < 0)
		return err_wrap(err, "server");
	if (json_bool(cluster, "insecure-skip-tls-verify", false))
		return err_set(
			err, ERR_CONFIG,
			"insecure-skip-tls-verify is not supported; give certificate-authority, "
			"and tls-server-name if the name differs");
	access->proxy_url = str_or(json_string(cluster, "proxy-url"), NULL);
	access->tls.server_name = str_or(json_string(cluster, "tls-server-name"), NULL);
	return read_pem(access, path, cluster, "certificate-authority", &access->tls.ca_pem, err);
}

static const char *describe_to_plugin(struct kube_access *access, const struct json *plugin)
{
	struct json_writer w = { 0 };
	struct buf ca = { 0 };

	buf_puts(&w.out, "KUBERNETES_EXEC_INFO=");
	jw_object(&w, NULL);
	jw_string(&w, "kind", "ExecCredential");
	jw_string(&w, "apiVersion", json_string(plugin, "apiVersion"));
	jw_object(&w, "spec");
	jw_bool(&w, "interactive", false);
	if (json_bool(plugin, "provideClusterInfo", false)) {
		base64_encode(&ca, access->tls.ca_pem, strlen(str_or(access->tls.ca_pem, "")));
		jw_object(&w, "cluster");
		jw_string(&w, "server", access->server);
		jw_optional(&w, "tls-server-name", access->tls.server_name);
		jw_optional(&w, "certificate-authority-data", ca.data);
	}
	jw_end(&w);
	buf_free(&ca);
	return buf_finish(&w.out, &access->arena);
}

static int read_plugin(struct kube_access *access, const char *path, const struct json *plugin,
		       struct err *err)
{
	const char *command = json_string(plugin, "command");
	struct arena *arena = &access->arena;

	if (str_empty(command))
		return err_set(err, ERR_CONFIG, "exec has no command");
	if (json_is(plugin, "interactiveMode", "Always"))
		return err_set(err, ERR_CONFIG,
			       "the exec plugin needs a terminal, which a daemon lacks");
	*VEC_ADD_IN(arena, &access->plugin_argv) =
		strchr(command, '/') ? beside(access, path, command) : command;
	JSON_EACH(argument, json_get(plugin, "args"))
		*VEC_ADD_IN(arena, &access->plugin_argv) = str_or(json_scalar(argument, ""), "");
	JSON_EACH(setting, json_get(plugin, "env"))
		*VEC_ADD_IN(arena, &access->plugin_env) =
			arena_printf(arena, "%s=%s", str_or(json_string(setting, "name"), "_"),
				     str_or(json_scalar(setting, "value"), ""));
	*VEC_ADD_IN(arena, &access->plugin_env) = describe_to_plugin(access, plugin);
	return 0;
}

static int read_user(struct kube_access *access, const char *path, const struct json *user,
		     struct err *err)
{
	static const char *const unsupported[] = { "auth-provider", "password", "as" };
	const char *token_file = json_string(user, "tokenFile");

	for (size_t i = 0; i < COUNT(unsupported); i++) {
		if (json_get(user, unsupported[i]) && !json_is(user, unsupported[i], ""))
			return err_set(
				err, ERR_CONFIG,
				"\"%s\" is not supported; use a token, a client certificate or exec",
				unsupported[i]);
	}
	access->token = str_or(json_scalar(user, "token"), NULL);
	secret_note(access->token);
	if (!str_empty(token_file) &&
	    read_file(access, beside(access, path, token_file), true, &access->token, err) < 0)
		return -1;
	if (read_pem(access, path, user, "client-certificate", &access->tls.client_cert_pem, err) <
		    0 ||
	    read_pem(access, path, user, "client-key", &access->tls.client_key_pem, err) < 0)
		return -1;
	if (json_get(user, "exec") && !access->token)
		return read_plugin(access, path, json_get(user, "exec"), err);
	return 0;
}

/* `kind` is "context", "cluster" or "user". */
static int find_entry(const struct json *config, const char *kind, const char *name,
		      const struct json **found, struct err *err)
{
	struct buf key = { 0 };
	struct buf names = { 0 };
	const struct json *list;

	buf_printf(&key, "%ss", kind);
	list = json_get(config, key.data);
	buf_free(&key);
	JSON_EACH(entry, list) {
		if (name ? str_eq(json_scalar(entry, "name"), name) : json_count(list) == 1) {
			*found = json_get(entry, kind);
			buf_free(&names);
			return 0;
		}
		buf_separate(&names, ", ");
		buf_puts(&names, str_or(json_scalar(entry, "name"), "?"));
	}
	err_set(err, ERR_CONFIG, "no %s %s (it has: %s)", kind, str_or(name, "is chosen"),
		str_or(names.data, "none"));
	buf_free(&names);
	return -1;
}

static int read_kubeconfig(struct kube_access *access, const char *path, const char *text,
			   const char *context_name, struct err *err)
{
	const struct json *config = yaml_parse(&access->arena, text, strlen(text), err);
	const struct json *context;
	const struct json *cluster;
	const struct json *user;

	if (!config)
		return -1;
	context_name = str_or(context_name, str_or(json_scalar(config, "current-context"), NULL));
	if (find_entry(config, "context", context_name, &context, err) < 0 ||
	    find_entry(config, "cluster", json_scalar(context, "cluster"), &cluster, err) < 0 ||
	    read_cluster(access, path, cluster, err) < 0)
		return -1;
	if (str_empty(json_scalar(context, "user")))
		return 0;
	if (find_entry(config, "user", json_scalar(context, "user"), &user, err) < 0)
		return -1;
	return read_user(access, path, user, err);
}

static int read_service_account(struct kube_access *access, struct err *err)
{
	const char *host = os_getenv("KUBERNETES_SERVICE_HOST");

	if (str_empty(host))
		return err_set(err, ERR_CONFIG,
			       "no kubeconfig is set, and burstd is not running in a pod");
	access->server = arena_printf(&access->arena,
				      strchr(host, ':') ? "https://[%s]:%s" : "https://%s:%s", host,
				      str_or(os_getenv("KUBERNETES_SERVICE_PORT"), "443"));
	if (read_file(access, SERVICE_ACCOUNT "ca.crt", false, &access->tls.ca_pem, err) < 0)
		return -1;
	return read_file(access, SERVICE_ACCOUNT "token", true, &access->token, err);
}

int kube_access_load(struct kube_access *access, const char *path, const char *context,
		     struct err *err)
{
	const char *text;

	*access = (struct kube_access){ 0 };
	if (!path)
		return read_service_account(access, err);
	if (read_file(access, path, false, &text, err) < 0)
		return -1;
	return read_kubeconfig(access, path, text, context, err) < 0 ? err_wrap(err, "%s", path) :
								       0;
}

uint64_t kube_access_stamp(const struct kube_access *access)
{
	uint64_t stamp = 1;

	VEC_EACH(path, &access->files)
		stamp = stamp * 31 + file_stamp(*path);
	return stamp;
}
