/*
 * Hetzner Cloud servers. There are no groups, so labels make them. Every group is listed by the
 * same request, because all that runs in a project shares one rate limit.
 */
#include "provider/hetzner/hetzner.h"

#include "base/str.h"
#include "base/units.h"
#include "net/url.h"
#include "provider/rest.h"
#include "provider/settings.h"
#include "provider/sizing.h"
#include "sys/file.h"

#define CLUSTER_LABEL "burstd.io/cluster"
#define SERVERS_IN_A_PAGE 50
#define MAX_USER_DATA_BYTES (32 * KIB)
#define FIRST_POLL_MS 500
#define SLOWEST_POLL_MS (10 * SECOND_MS)

struct hetzner {
	const char *token_file, *token;
	const char *cluster_name;
};

struct recipe {
	const char *type, *image, *location, *user_data_file;
	struct strings ssh_keys, networks, firewalls;
	int64_t placement_group;
	bool has_ipv4, has_ipv6;
};

struct work {
	struct strings actions; /* still running */
	int64_t poll_ms;
};

static int conf_id(struct conf *conf UNUSED, const char *text, void *field, struct err *err)
{
	return str_to_int(text, field) ?
		       0 :
		       err_set(err, ERR_CONFIG, "expected a numeric id, not a name");
}

static int conf_ids(struct conf *conf, const char *text, void *field, struct err *err)
{
	int64_t id;

	conf_list(conf, text, field, err);
	VEC_EACH(item, (struct strings *)field) {
		if (conf_id(conf, *item, &id, err) < 0)
			return -1;
	}
	return 0;
}

static const struct conf_key keys[] = {
	{ CONF_KEY("token-file", conf_path, struct hetzner, token_file),
	  .help = "a file that holds the project's API token" },
	{ CONF_KEY("token", conf_secret, struct hetzner, token), .env = "HCLOUD_TOKEN",
	  .secret = true, .help = "the token itself, when there is no file" },
	{ CONF_KEY("cluster-name", conf_string, struct hetzner, cluster_name), .required = true,
	  .help = "labels the servers, so that clusters can share a project" },
	{ 0 },
};

#define KEY(name, parser, member) CONF_KEY(name, parser, struct recipe, member)
static const struct conf_key group_keys[] = {
	{ KEY("server-type", conf_string, type), .required = true, .help = "such as cx32" },
	{ KEY("image", conf_string, image), .required = true,
	  .help = "a name such as debian-12, or a snapshot's id" },
	{ KEY("location", conf_string, location), .required = true, .help = "such as fsn1" },
	{ KEY("user-data-file", conf_path, user_data_file),
	  .help = "cloud-init that joins the cluster; 32 KiB at most" },
	{ KEY("ssh-keys", conf_list, ssh_keys), .help = "names of SSH keys" },
	{ KEY("networks", conf_ids, networks), .help = "ids of private networks" },
	{ KEY("firewalls", conf_ids, firewalls), .help = "ids of firewalls" },
	{ KEY("placement-group", conf_id, placement_group), .help = "a placement group's id" },
	{ KEY("public-ipv4", conf_bool, has_ipv4), .preset = "on",
	  .help = "give it a public IPv4 address" },
	{ KEY("public-ipv6", conf_bool, has_ipv6), .preset = "on",
	  .help = "give it a public IPv6 address" },
	{ 0 },
};
#undef KEY

static const struct hetzner *hetzner_of(const struct op *op)
{
	return op->provider->state;
}

static int open_provider(struct provider *provider, struct arena *arena UNUSED, struct err *err)
{
	const struct hetzner *hetzner = provider->state;

	return require_secret(hetzner->token_file, hetzner->token, "token-file or $HCLOUD_TOKEN",
			      err);
}

static int open_group(struct provider_group *subject, struct err *err)
{
	subject->group.style = GROUP_NAMED;
	return require_host_name(subject->group.pool, err);
}

static int authorise(struct op *op, struct rest_message *message, struct err *err)
{
	const char *token;

	if (rest_secret(op, hetzner_of(op)->token_file, hetzner_of(op)->token, &token, err) < 0)
		return -1;
	rest_add_header(message, "Authorization", op_printf(op, "Bearer %s", token));
	return 0;
}

/* RateLimit-Reset is when the whole hour's budget is back, so it is not waited for. */
static void read_error(const struct json *error, struct err *err)
{
	const char *code = json_string(error, "code");
	enum err_kind kind = err->kind;

	if (str_eq(code, "resource_limit_exceeded"))
		kind = ERR_QUOTA;
	else if (str_among(code, NAMES("resource_unavailable", "placement_error",
				       "no_space_left_in_location")))
		kind = ERR_STOCK;
	else if (str_eq(code, "rate_limit_exceeded"))
		kind = ERR_THROTTLED;
	else if (str_among(code, NAMES("conflict", "locked")))
		kind = ERR_RETRY;
	else if (str_eq(code, "protected"))
		kind = ERR_CONFIG;
	if (code)
		err_set(err, kind, "%s: %s", code,
			str_or(json_string(error, "message"), "no reason given"));
}

static void explain(const struct rest_reply *reply, struct err *err)
{
	read_error(json_get(reply->body, "error"), err);
}

static void use_type(struct op *op, const struct rest_reply *reply)
{
	const struct recipe *recipe = op->subject->settings;
	const struct json *type =
		json_find(json_get(reply->body, "server_types"), "name", recipe->type);
	int64_t memory_gb;

	if (!money_parse(str_or(json_scalar(type, "memory"), ""), &memory_gb)) {
		op_fail(op, ERR_CONFIG, "Hetzner has no server type %s", recipe->type);
		return;
	}
	shape_from_hardware(&op->shape,
			    &(struct hardware){ .cores = json_int(type, "cores", 0),
						.memory_mib = memory_gb / 1000 * 1024 / 1000,
						.disk_gib = json_int(type, "disk", 0),
						.architecture = json_string(type, "architecture"),
						.type = recipe->type,
						.region = recipe->location });
	shape_set_label(&op->shape, "csi.hetzner.cloud/location", recipe->location);
	op_done(op);
}

static int read_user_data(struct op *op, const char **text, struct err *err)
{
	const struct recipe *recipe = op->subject->settings;
	struct buf data = { 0 };
	int result = recipe->user_data_file ? file_read_text(recipe->user_data_file,
							     MAX_USER_DATA_BYTES, &data, err) :
					      0;

	*text = buf_finish(&data, &op->arena);
	err->kind = ERR_CONFIG;
	return result;
}

static void describe(struct op *op)
{
	const struct recipe *recipe = op->subject->settings;
	const char *user_data;
	struct err err;

	if (read_user_data(op, &user_data, &err) < 0)
		op_fail_with(op, &err);
	else
		rest_send(op, &(struct rest_request){ .url = url_format(&op->arena,
									"/server_types?name=%s",
									recipe->type),
						      .shared = true,
						      .then = use_type });
}

static bool is_ours(const struct op *op, const struct json *server)
{
	const struct json *labels = json_get(server, "labels");

	return json_is(json_member(labels, OWNER_LABEL), "", op->pool) &&
	       json_is(json_member(labels, CLUSTER_LABEL), "", hetzner_of(op)->cluster_name);
}

static void read_page(struct op *op, int page);

static void use_page(struct op *op, const struct rest_reply *reply)
{
	int64_t next = json_int(reply->body, "meta.pagination.next_page", 0);

	if (json_type(json_get(reply->body, "servers")) != JSON_ARRAY) {
		op_fail(op, ERR_INVALID, "the reply is not a list of servers");
		return;
	}
	JSON_EACH(server, json_get(reply->body, "servers")) {
		const char *id = json_scalar(server, "id");
		struct instance instance = {
			.id = id,
			.name = json_string(server, "name"),
			.provider_id = op_printf(op, "hcloud://%s", str_or(id, "")),
			.address = str_or(
				json_string(json_first(json_get(server, "private_net")), "ip"),
				json_string(server, "public_net.ipv4.ip")),
			.state = json_is(server, "status", "deleting") ? INSTANCE_DELETING :
									 INSTANCE_RUNNING,
			.created_unix_ms = json_date(server, "created"),
		};

		if (is_ours(op, server) && !op_list_instance(op, instance))
			return;
	}
	if (next > 0)
		read_page(op, (int)next);
	else
		op_done(op);
}

static void read_page(struct op *op, int page)
{
	const char *url = url_format(
		&op->arena, "/servers?label_selector=%s%s&sort=id&per_page=%d&page=%d",
		CLUSTER_LABEL "=", hetzner_of(op)->cluster_name, SERVERS_IN_A_PAGE, page);

	rest_send(op, &(struct rest_request){ .url = url, .shared = true, .then = use_page });
}

static void list(struct op *op)
{
	read_page(op, 1);
}

static void poll_action(struct op *op);

/* Returns false after failing the operation. */
static bool note_action(struct op *op, const struct json *action)
{
	struct work *work = OP_WORK(op, struct work);
	struct err err = { ERR_STOCK, "the server could not be made" };

	if (json_is(action, "status", "error")) {
		read_error(json_get(action, "error"), &err);
		op_fail(op, err.kind == ERR_QUOTA ? ERR_QUOTA : ERR_STOCK, "%s", err.text);
		return false;
	}
	if (json_is(action, "status", "running") && json_scalar(action, "id"))
		*VEC_ADD_IN(&op->arena, &work->actions) =
			arena_strdup(&op->arena, json_scalar(action, "id"));
	return true;
}

/* Its first reply says only that the server is being made; each of the actions can still fail. */
static void follow_actions(struct op *op, const struct rest_reply *reply)
{
	struct work *work = OP_WORK(op, struct work);

	JSON_EACH(action, json_get(reply->body, "next_actions")) {
		if (!note_action(op, action))
			return;
	}
	if (!note_action(op, json_get(reply->body, "action")))
		return;
	op_accepted(op);
	work->poll_ms = MIN(MAX(work->poll_ms * 2, FIRST_POLL_MS), SLOWEST_POLL_MS);
	if (work->actions.count)
		op_after(op, work->poll_ms, poll_action);
	else
		op_done(op);
}

static void poll_action(struct op *op)
{
	struct strings *actions = &OP_WORK(op, struct work)->actions;

	rest_get(op, url_format(&op->arena, "/actions/%s", actions->items[--actions->count]),
		 follow_actions);
}

static void use_namesake(struct op *op, const struct rest_reply *reply)
{
	if (is_ours(op, json_first(json_get(reply->body, "servers"))))
		op_done(op);
	else
		op_fail(op, ERR_CONFIG, "the name %s is taken by a server that is not ours",
			op->name);
}

static void after_create(struct op *op, const struct rest_reply *reply)
{
	if (!reply->refusal)
		follow_actions(op, reply);
	else if (json_is(reply->body, "error.code", "uniqueness_error"))
		rest_get(op, url_format(&op->arena, "/servers?name=%s", op->name), use_namesake);
	else
		op_fail_with(op, reply->refusal);
}

static void write_ids(struct json_writer *w, const char *key, const struct strings *ids,
		      const char *wrapper)
{
	jw_array(w, key);
	VEC_EACH(text, ids) {
		int64_t id = 0;

		str_to_int(*text, &id);
		if (wrapper)
			jw_object(w, NULL);
		jw_int(w, wrapper, id);
		if (wrapper)
			jw_object_end(w);
	}
	jw_array_end(w);
}

static void add(struct op *op)
{
	const struct recipe *recipe = op->subject->settings;
	struct json_writer w = { 0 };
	const char *user_data;
	struct err err;

	if (read_user_data(op, &user_data, &err) < 0) {
		op_fail_with(op, &err);
		return;
	}
	jw_object(&w, NULL);
	jw_string(&w, "name", op->name);
	jw_string(&w, "server_type", recipe->type);
	jw_string(&w, "image", recipe->image);
	jw_string(&w, "location", recipe->location);
	jw_optional(&w, "user_data", user_data);
	jw_strings(&w, "ssh_keys", &recipe->ssh_keys);
	write_ids(&w, "networks", &recipe->networks, NULL);
	write_ids(&w, "firewalls", &recipe->firewalls, "firewall");
	if (recipe->placement_group)
		jw_int(&w, "placement_group", recipe->placement_group);
	jw_object(&w, "public_net");
	jw_bool(&w, "enable_ipv4", recipe->has_ipv4);
	jw_bool(&w, "enable_ipv6", recipe->has_ipv6);
	jw_object_end(&w);
	jw_object(&w, "labels");
	jw_string(&w, OWNER_LABEL, op->pool);
	jw_string(&w, CLUSTER_LABEL, hetzner_of(op)->cluster_name);
	rest_send_json(op,
		       (struct rest_request){ "POST", "/servers", .sees_refusals = true,
					      .then = after_create },
		       &w);
}

/* One that was never listed has no id. If it turns up after all, it is removed then. */
static void remove_machine(struct op *op)
{
	if (op->ids.count)
		rest_send(op,
			  &(struct rest_request){
				  "DELETE", url_format(&op->arena, "/servers/%s", op->ids.items[0]),
				  .sees_absence = true, .then = rest_then_done });
	else
		op_done(op);
}

const struct provider_type hetzner_provider = {
	.name = "hetzner",
	.api_url = "https://api.hetzner.cloud/v1",
	.keys = keys,
	.group_keys = group_keys,
	.state_size = sizeof(struct hetzner),
	.group_size = sizeof(struct recipe),
	.speaks_https = true,
	.lanes = 1,
	.slowest_poll_ms = SLOWEST_POLL_MS,
	.open = open_provider,
	.open_group = open_group,
	.describe = describe,
	.list = list,
	.add = add,
	.remove = remove_machine,
	.authorise = authorise,
	.explain = explain,
};
