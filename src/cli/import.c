#include "cli/import.h"

#include <string.h>

#include "base/str.h"
#include "base/units.h"
#include "base/yaml.h"
#include "cli/output.h"
#include "config/keys.h"
#include "config/settings.h"
#include "model/priorities.h"
#include "provider/registry.h"
#include "sys/file.h"
#include "sys/log.h"

#define MAX_MANIFEST_BYTES (16 * MIB)
#define PRIORITY_MAP "cluster-autoscaler-priority-expander"

struct flag {
	const char *name, *value;
	bool used;
};

struct variable {
	const char *name, *value; /* no value if it comes from a Secret or the like */
};

struct manifest {
	struct arena arena;
	bool has_container;
	VEC(struct flag) flags;
	VEC(struct variable) variables;
	struct priorities priorities;
	const struct provider_type *type;
};

static const struct {
	const char *flag, *key;
} renamed[] = {
	{ "scale-down-enabled", "scale-down" },
	{ "ignore-taint", "startup-taint" },
};

static const struct {
	const char *flag, *note;
} needless[] = {
	{ "scan-interval", "burstd reacts to events" },
	{ "enforce-node-group-min-size", "min is always enforced" },
	{ "scale-down-delay-type-local", "delays are always for each group" },
	{ "enable-provisioning-requests", "they are served whenever the CRD exists" },
	{ "emit-per-nodegroup-metrics", "they are always there" },
	{ "leader-elect-resource-name", "burstd has a Lease of its own" },
	{ "v", "see log-level" },
};

static void read_flags(struct manifest *m, const struct strings *words)
{
	for (size_t i = 0; i < words->count; i++) {
		char *value =
			arena_strdup(&m->arena, words->items[i] + strspn(words->items[i], "-"));
		const char *name = strsep(&value, "=");
		const char *next = i + 1 < words->count ? words->items[i + 1] : "-";

		if (*words->items[i] != '-' || str_eq(name, "c"))
			continue;
		*VEC_ADD_IN(&m->arena, &m->flags) =
			(struct flag){ name, value ? value : (*next == '-' ? "true" : next) };
	}
}

static void read_container(struct manifest *m, const struct json *container)
{
	struct conf conf = { .arena = &m->arena, .folder = "." };
	struct strings words = json_strings(&m->arena, json_get(container, "command"));
	struct err ignored;

	JSON_EACH(argument, json_get(container, "args"))
		*VEC_ADD_IN(&m->arena, &words) =
			arena_strdup(&m->arena, str_or(json_scalar(argument, ""), ""));
	/* sh -c "cluster-autoscaler --flag ..." */
	if (words.count == 3 && str_eq(words.items[1], "-c")) {
		char *script = (char *)words.items[2];

		for (char *c = script; (c = strpbrk(c, "\\\n"));)
			*c = ' ';
		conf_command(&conf, script, &words, &ignored);
	}
	read_flags(m, &words);
	JSON_EACH(item, json_get(container, "env"))
		*VEC_ADD_IN(&m->arena, &m->variables) =
			(struct variable){ arena_strdup(&m->arena,
							str_or(json_string(item, "name"), "")),
					   arena_strdup(&m->arena, json_scalar(item, "value")) };
	m->has_container = true;
}

static int read_document(void *user, const struct json *object, struct err *err)
{
	const struct json *containers =
		json_get(object, json_is(object, "kind", "Pod") ? "spec.containers" :
								  "spec.template.spec.containers");
	const char *priorities = json_string(object, "data.priorities");
	struct manifest *m = user;

	JSON_EACH(item, json_get(object, "items")) {
		if (read_document(m, item, err) < 0)
			return -1;
	}
	JSON_EACH(container, containers) {
		if (!m->has_container && (str_has(json_string(container, "image"), "autoscaler") ||
					  str_has(json_string(container, "name"), "autoscaler")))
			read_container(m, container);
	}
	if (priorities && json_is(object, "metadata.name", PRIORITY_MAP))
		return priorities_parse(&m->priorities, priorities, strlen(priorities), err);
	return 0;
}

/* The last value of the flag, which is now accounted for. */
static const char *take(struct manifest *m, const char *name, const char *otherwise)
{
	VEC_EACH(flag, &m->flags) {
		if (str_eq(flag->name, name)) {
			flag->used = true;
			otherwise = flag->value;
		}
	}
	return otherwise;
}

static void print_setting(const char *key, const char *value)
{
	struct buf text = { 0 };

	/* Kubernetes writes $(NAME) for a variable, and we write ${NAME}. */
	buf_puts(&text, value);
	for (char *at = text.data; (at = strstr(at, "$(")) && strchr(at, ')');) {
		at[1] = '{';
		*strchr(at, ')') = '}';
	}
	print_line(strpbrk(value, "#;") ? "%s = \"%s\"" : "%s = %s", key, text.data);
	buf_free(&text);
}

static bool is_flag_for(const struct flag *flag, const struct conf_key *key)
{
	for (size_t i = 0; i < COUNT(renamed); i++) {
		if (str_eq(flag->name, renamed[i].flag))
			return str_eq(key->name, renamed[i].key);
	}
	return str_eq(flag->name, key->name) && !str_eq(key->name, "leader-elect-resource-name");
}

/* A value that our own key would refuse is left among the flags with no equivalent. */
static void print_alike(struct manifest *m, const struct conf_key *key)
{
	struct conf conf = { .arena = &m->arena, .folder = "." };

	for (; key->name; key++) {
		struct buf value = { 0 };

		VEC_EACH(flag, &m->flags) {
			struct settings *scratch = ARENA_NEW(&m->arena, struct settings);
			const char *text = str_eq(key->name, "gpu-total") ?
						   str_after(strchr(flag->value, ':'), ":") :
						   flag->value;
			struct err ignored;

			if (!text || !is_flag_for(flag, key) ||
			    key->parse(&conf, text, scratch, &ignored) < 0)
				continue;
			if (key->parse != conf_list)
				buf_truncate(&value, 0);
			buf_separate(&value, ", ");
			buf_puts(&value, text);
			flag->used = true;
		}
		if (value.length)
			print_setting(key->name, value.data);
		buf_free(&value);
	}
}

static void print_settings(struct manifest *m, bool ranks_groups_here)
{
	const char *namespace;

	print_line("[burstd]");
	print_alike(m, settings_keys);
	print_alike(m, policy_keys);
	print_alike(m, group_policy_keys);
	namespace = take(m, "namespace", "kube-system");
	if (!str_eq(take(m, "write-status-configmap", NULL), "false"))
		print_line("status-configmap = %s/%s", namespace,
			   take(m, "status-config-map-name", "cluster-autoscaler-status"));
	VEC_EACH(flag, &m->flags) {
		if (str_eq(flag->name, "expander") && str_has(flag->value, "priority") &&
		    !ranks_groups_here)
			print_line("priority-configmap = %s/" PRIORITY_MAP, namespace);
	}
	print_line("%s", "");
	print_line("[cluster main]");
	if (take(m, "kubeconfig", NULL))
		print_setting("kubeconfig", take(m, "kubeconfig", NULL));
	else
		print_line("# Outside a pod, set kubeconfig.");
}

static void print_from_variable(const struct manifest *m, const char *key, const char *name,
				bool is_secret, bool is_needed)
{
	VEC_EACH(variable, &m->variables) {
		/* Azure's have an older name too. */
		bool is_older =
			str_after(name, "AZURE_") &&
			str_eq(str_after(variable->name, "ARM_"), str_after(name, "AZURE_"));

		if (!str_eq(variable->name, name) && !is_older)
			continue;
		if (variable->value && !is_secret)
			print_setting(key, variable->value);
		else
			print_line("# %s is read from $%s: give burstd that variable too.", key,
				   variable->name);
		return;
	}
	if (is_needed)
		print_line("# Set %s here.", key);
}

static void print_provider(struct manifest *m)
{
	const struct provider_type *type = m->type;

	print_line("%s", "");
	print_line("[provider %s]", type->name);
	print_line("type = %s", type->name);
	print_from_variable(m, "api-url", type->api_url_env, false, false);
	for (const struct conf_key *key = type->keys; key->name; key++) {
		if (str_eq(key->name, "config-file") && take(m, "cloud-config", NULL))
			print_setting(key->name, take(m, "cloud-config", NULL));
		print_from_variable(m, key->name, key->env, key->secret, key->required);
	}
	if (str_eq(type->name, "aws"))
		print_line(
			"# With an instance role or EKS Pod Identity, set credentials = instance or container.");
	if (type->discover && take(m, "node-group-auto-discovery", NULL))
		print_setting("node-group-auto-discovery",
			      take(m, "node-group-auto-discovery", NULL));
}

/* MIN:MAX:NAME, or for Hetzner MIN:MAX:TYPE:LOCATION:NAME. */
static void print_group(struct manifest *m, struct flag *flag)
{
	struct strings parts = str_split(&m->arena, flag->value, ':');
	int priority = NO_PRIORITY;
	const char *name;

	if (parts.count != (str_eq(m->type->name, "hetzner") ? 5 : 3))
		return;
	flag->used = true;
	name = parts.items[parts.count - 1];
	print_line("%s", "");
	print_line("[group %s]", name);
	print_setting("min", parts.items[0]);
	print_setting("max", parts.items[1]);
	if (parts.count == 5) {
		print_setting("server-type", str_lower((char *)parts.items[2]));
		print_setting("location", str_lower((char *)parts.items[3]));
		print_from_variable(m, "image", "HCLOUD_IMAGE", false, true);
		print_line(
			"# Put the decoded $HCLOUD_CLOUD_INIT in a file, and set user-data-file.");
	}
	if (!m->priorities.count)
		return;
	/* A group that the list does not name comes after all that it does. */
	if (!priorities_match(&m->priorities, name, &priority))
		priority = -1000000;
	print_line("priority = %d", priority);
}

static void print_leftovers(const struct manifest *m)
{
	bool is_first = true;

	VEC_EACH(flag, &m->flags) {
		const char *note = NULL;

		if (flag->used)
			continue;
		for (size_t i = 0; i < COUNT(needless); i++)
			note = str_eq(flag->name, needless[i].flag) ? needless[i].note : note;
		if (is_first) {
			print_line("%s", "");
			print_line("# These flags have no equivalent:");
		}
		is_first = false;
		print_line("#   --%s=%s%s%s", flag->name, flag->value, note ? ": " : "",
			   str_or(note, ""));
	}
}

static int print_configuration(struct manifest *m, const char *path, struct err *err)
{
	const char *cloud = take(m, "cloud-provider", "gce");
	bool discovers = false;

	if (!m->has_container)
		return err_set(err, ERR_INVALID,
			       "%s has no Deployment or Pod with a cluster-autoscaler container",
			       path);
	m->type = provider_type_named(cloud);
	if (!m->type)
		return err_set(
			err, ERR_INVALID,
			"this burstd has no provider for --cloud-provider=%s; the exec provider can stand in",
			cloud);
	VEC_EACH(flag, &m->flags)
		discovers |= str_eq(flag->name, "node-group-auto-discovery");
	print_line("# Made by `burstd import`. Next: burstd check, then burstd run --dry-run.");
	print_line("%s", "");
	print_settings(m, m->priorities.count && !discovers);
	print_provider(m);
	VEC_EACH(flag, &m->flags) {
		if (str_eq(flag->name, "nodes"))
			print_group(m, flag);
	}
	print_leftovers(m);
	return 0;
}

int command_import(const struct arguments *arguments)
{
	struct manifest manifest = { 0 };
	struct buf text = { 0 };
	struct err err;
	int result = file_read_text(arguments->operand, MAX_MANIFEST_BYTES, &text, &err);

	if (result == 0 &&
	    yaml_each(buf_text(&text), text.length, read_document, &manifest, &err) < 0)
		result = err_wrap(&err, "%s", arguments->operand);
	if (result == 0)
		result = print_configuration(&manifest, arguments->operand, &err);
	if (result < 0)
		log_error("%s", err.text);
	priorities_free(&manifest.priorities);
	arena_free(&manifest.arena);
	buf_free(&text);
	return result < 0 ? EXIT_MISUSE : 0;
}
