#include "provider/aws/aws.h"

#include <string.h>

#include "base/str.h"
#include "net/url.h"
#include "provider/aws/credentials.h"
#include "provider/aws/describe.h"
#include "provider/aws/query.h"
#include "provider/settings.h"

#define PROTECTED_AT_ONCE 50

struct work {
	void (*with_group)(struct op *op, const struct json *group);
	struct strings unprotected;
};

static int conf_source(struct conf *conf UNUSED, const char *text, void *field, struct err *err)
{
	int choice = conf_choice(
		text, NAMES("auto", "environment", "file", "web-identity", "container", "instance"),
		err);

	*(enum credential_source *)field = (enum credential_source)MAX(choice, 0);
	return MIN(choice, 0);
}

#define KEY(name, parser, member) CONF_KEY(name, parser, struct aws, member)
static const struct conf_key keys[] = {
	{ KEY("region", conf_string, region), .env = "AWS_REGION", .required = true,
	  .help = "such as eu-west-1" },
	{ KEY("credentials", conf_source, source), .preset = "auto",
	  .help = "file, environment, web-identity, container or instance; auto tries the first three" },
	{ KEY("credentials-file", conf_path, credentials_file),
	  .env = "AWS_SHARED_CREDENTIALS_FILE", .help = "a shared credentials file" },
	{ KEY("profile", conf_string, profile), .env = "AWS_PROFILE", .preset = "default",
	  .help = "the profile in it" },
	{ KEY("role-arn", conf_string, role_arn), .env = "AWS_ROLE_ARN",
	  .help = "the role, for web identity" },
	{ KEY("web-identity-token-file", conf_path, token_file),
	  .env = "AWS_WEB_IDENTITY_TOKEN_FILE", .help = "the token for it" },
	{ KEY("metadata-url", conf_metadata_url, metadata_url),
	  .help = "in place of the instance or container endpoint's address" },
	{ 0 },
};
#undef KEY

static int open_provider(struct provider *provider, struct arena *arena, struct err *err)
{
	struct aws *aws = provider->state;

	/* It becomes part of a host name. */
	return require_host_name(aws->region, err) < 0 ? -1 : aws_open_credentials(aws, arena, err);
}

static void close_provider(struct provider *provider)
{
	struct aws_key *key = &((struct aws *)provider->state)->key;

	xstrset(&key->id, NULL);
	xstrset(&key->secret, NULL);
	xstrset(&key->token, NULL);
}

static int open_group(struct provider_group *subject, struct err *err UNUSED)
{
	subject->group.style = GROUP_POOL;
	return 0;
}

static int authorise(struct op *op, struct rest_message *message, struct err *err UNUSED)
{
	const struct aws *aws = op->provider->state;
	bool is_ec2 =
		str_after(str_after(message->body, "Version="), aws_version_of("ec2")) != NULL;

	sigv4_sign(message, &aws->key, aws->region, is_ec2 ? "ec2" : "autoscaling", wall_ms(),
		   &op->arena);
	return 0;
}

static void explain(const struct rest_reply *reply, struct err *err)
{
	const struct json *root = json_first(reply->body);
	const struct json *error =
		json_get(root, json_get(root, "Errors") ? "Errors.Error" : "Error");
	const char *code = json_string(error, "Code");
	const char *message = str_or(json_string(error, "Message"), "no reason given");
	enum err_kind kind = err->kind;

	if (str_has(code, "Throttl") || str_eq(code, "RequestLimitExceeded"))
		kind = ERR_THROTTLED;
	else if (str_among(code, NAMES("ResourceContention", "ScalingActivityInProgress")))
		kind = ERR_RETRY;
	else if (str_has(code, "Token") || str_has(code, "Signature") || str_has(code, "Auth") ||
		 str_eq(code, "RequestExpired"))
		kind = ERR_AUTH;
	/* This one goes on to quote the whole request. */
	if (code)
		err_set(err, kind, "%s: %.*s", code, (int)strcspn(message, "\n"), message);
}

static const char *group_name(struct op *op)
{
	return url_format(&op->arena, "&AutoScalingGroupName=%s", op->pool);
}

static bool is_weighted(const struct json *group)
{
	JSON_EACH(override, json_get(group, "MixedInstancesPolicy.LaunchTemplate.Overrides")) {
		if (json_int(override, "WeightedCapacity", 1) != 1)
			return true;
	}
	return !str_among(str_or(json_string(group, "DesiredCapacityType"), "units"),
			  NAMES("units"));
}

static void use_group(struct op *op, const struct rest_reply *reply)
{
	const struct json *groups = json_get(aws_result(reply), "AutoScalingGroups");
	const struct json *group = json_find(groups, "AutoScalingGroupName", op->pool);

	if (!groups || (group && json_int(group, "DesiredCapacity", -1) < 0))
		op_fail(op, ERR_INVALID, "the reply does not describe Auto Scaling groups");
	else if (!group)
		op_fail(op, ERR_CONFIG, "there is no Auto Scaling group %s in this region",
			op->pool);
	else if (is_weighted(group))
		op_fail(op, ERR_CONFIG,
			"its capacity is weighted, and so is not a count of machines");
	else
		((struct work *)op->work)->with_group(op, group);
}

static void read_group(struct op *op, void (*with_group)(struct op *op, const struct json *group))
{
	OP_WORK(op, struct work)->with_group = with_group;
	aws_call(op, "autoscaling", "DescribeAutoScalingGroups",
		 url_format(&op->arena, "&AutoScalingGroupNames.member.1=%s", op->pool),
		 (struct rest_request){ .reads = true, .then = use_group });
}

static void describe(struct op *op)
{
	read_group(op, aws_describe_group);
}

/* Setting the capacity succeeds whether or not an instance can be had; only an activity tells. */
static void use_activities(struct op *op, const struct rest_reply *reply)
{
	JSON_EACH(activity, json_get(aws_result(reply), "Activities")) {
		const char *message =
			str_or(json_string(activity, "StatusMessage"), "a launch failed");
		bool is_quota = str_has(message, "Limit") || str_has(message, "vCPU") ||
				str_has(message, "CountExceeded");

		if (json_is(activity, "StatusCode", "Failed") &&
		    json_date(activity, "StartTime") > op->listing.fill_unix_ms) {
			err_set(&op->listing.fill, is_quota ? ERR_QUOTA : ERR_STOCK, "%s", message);
			op->listing.fill_unix_ms = json_date(activity, "StartTime");
		}
	}
	op_done(op);
}

static enum instance_state state_of(const struct json *instance)
{
	const char *state = json_string(instance, "LifecycleState");

	if (str_after(state, "Terminat") || str_after(state, "Detach"))
		return INSTANCE_DELETING;
	return str_eq(state, "InService") ? INSTANCE_RUNNING : INSTANCE_PENDING;
}

static void list_instances(struct op *op, const struct json *group)
{
	int live = 0;

	op->listing.target = (int)json_int(group, "DesiredCapacity", 0);
	JSON_EACH(item, json_get(group, "Instances")) {
		const char *state = json_string(item, "LifecycleState");
		const char *id = json_string(item, "InstanceId");
		struct instance instance = { .id = id, .name = id, .state = state_of(item) };

		/* These do not count toward its capacity. */
		if (str_has(state, "Standby") || str_after(state, "Warmed"))
			continue;
		instance.provider_id = op_printf(op, "aws:///%s/%s",
						 str_or(json_string(item, "AvailabilityZone"), ""),
						 str_or(id, ""));
		if (!op_list_instance(op, instance))
			return;
		live += instance.state != INSTANCE_DELETING;
	}
	if (live < op->listing.target)
		aws_call(op, "autoscaling", "DescribeScalingActivities",
			 op_printf(op, "%s&MaxRecords=20", group_name(op)),
			 (struct rest_request){ .reads = true, .then = use_activities });
	else
		op_done(op);
}

static void list(struct op *op)
{
	read_group(op, list_instances);
}

static void set_capacity(struct op *op)
{
	aws_call(op, "autoscaling", "SetDesiredCapacity",
		 op_printf(op, "%s&DesiredCapacity=%d&HonorCooldown=false", group_name(op), op->to),
		 (struct rest_request){ .then = rest_then_done });
}

static void grow(struct op *op, const struct json *group)
{
	if (op_count_is_as_expected(op, json_int(group, "DesiredCapacity", 0)))
		set_capacity(op);
}

static void add(struct op *op)
{
	read_group(op, grow);
}

/* It has no idempotency token, and each call lowers the capacity, so we look first. */
static void terminate(struct op *op, const struct json *group)
{
	const struct json *instance =
		json_find(json_get(group, "Instances"), "InstanceId", op->ids.items[0]);

	if (!instance || state_of(instance) == INSTANCE_DELETING)
		op_done(op);
	else
		aws_call(op, "autoscaling", "TerminateInstanceInAutoScalingGroup",
			 url_format(&op->arena,
				    "&InstanceId=%s&ShouldDecrementDesiredCapacity=true",
				    op->ids.items[0]),
			 (struct rest_request){ .then = rest_then_done });
}

static void remove_machine(struct op *op)
{
	read_group(op, terminate);
}

static void protect_more(struct op *op, const struct rest_reply *reply UNUSED)
{
	struct strings *ids = &((struct work *)op->work)->unprotected;
	const char *parameters = op_printf(op, "%s&ProtectedFromScaleIn=true", group_name(op));

	if (!ids->count) {
		set_capacity(op);
		return;
	}
	for (int i = 1; i <= PROTECTED_AT_ONCE && ids->count; i++)
		parameters = url_format(&op->arena, "%r&InstanceIds.member.%d=%s", parameters, i,
					ids->items[--ids->count]);
	aws_call(op, "autoscaling", "SetInstanceProtection", parameters,
		 (struct rest_request){ .then = protect_more });
}

/* If a late instance fills a place just as it is taken back, that one is all that AWS may pick. */
static void protect_and_shrink(struct op *op, const struct json *group)
{
	struct work *work = op->work;
	int live = 0;

	JSON_EACH(instance, json_get(group, "Instances")) {
		if (state_of(instance) == INSTANCE_DELETING)
			continue;
		live++;
		if (!json_is(instance, "ProtectedFromScaleIn", "true"))
			*VEC_ADD_IN(&op->arena, &work->unprotected) =
				arena_strdup(&op->arena, json_string(instance, "InstanceId"));
	}
	if (live > op->to)
		op_fail(op, ERR_STALE, "the places have been filled after all");
	else if (op_count_is_as_expected(op, json_int(group, "DesiredCapacity", 0)))
		protect_more(op, NULL);
}

static void cancel(struct op *op)
{
	read_group(op, protect_and_shrink);
}

static const char *tag_value(const void *tags, const char *key)
{
	const struct json *tag = json_find(tags, "Key", key);

	return tag ? str_or(json_string(tag, "Value"), "") : NULL;
}

static void read_groups(struct op *op, const char *token);

static void use_groups(struct op *op, const struct rest_reply *reply)
{
	const struct json *groups = json_get(aws_result(reply), "AutoScalingGroups");
	const char *token = json_string(aws_result(reply), "NextToken");

	JSON_EACH(group, groups) {
		if (op_wants_tags(op, json_get(group, "Tags"), tag_value))
			op_discovered(op, json_string(group, "AutoScalingGroupName"),
				      json_int(group, "MinSize", 0), json_int(group, "MaxSize", 0));
	}
	if (!groups)
		op_fail(op, ERR_INVALID, "the reply does not describe Auto Scaling groups");
	else if (str_empty(token))
		op_done(op);
	else
		read_groups(op, token);
}

static void read_groups(struct op *op, const char *token)
{
	aws_call(op, "autoscaling", "DescribeAutoScalingGroups",
		 token ? url_format(&op->arena, "&NextToken=%s", token) : "",
		 (struct rest_request){ .reads = true, .then = use_groups });
}

static void discover(struct op *op)
{
	read_groups(op, NULL);
}

const struct provider_type aws_provider = {
	.name = "aws",
	.keys = keys,
	.state_size = sizeof(struct aws),
	.speaks_https = true,
	.lanes = 4,
	.open = open_provider,
	.open_group = open_group,
	.close = close_provider,
	.describe = describe,
	.list = list,
	.add = add,
	.remove = remove_machine,
	.cancel = cancel,
	.discover = discover,
	.renew = aws_renew,
	.authorise = authorise,
	.explain = explain,
	.speaks_xml = true,
};
