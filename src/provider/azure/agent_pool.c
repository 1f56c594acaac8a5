/* AKS agent pools. A change is a PUT of the whole pool, and AKS takes one at a time. */
#include "provider/azure/agent_pool.h"

#include "base/str.h"
#include "net/url.h"
#include "provider/azure/arm.h"
#include "provider/azure/sizes.h"

#define USUAL_DISK_GIB 128

struct pool {
	op_fn *then;
	const struct json *properties; /* NULL if it is absent */
};

static const char *cluster_id(struct op *op)
{
	return arm_id(op, "ContainerService/managedClusters", azure_of(op)->cluster_name);
}

static const char *pool_url(struct op *op, const char *rest)
{
	return arm_url(op, url_format(&op->arena, "%r/agentPools/%s", cluster_id(op), op->pool),
		       rest);
}

static const struct json *properties_of(struct op *op)
{
	return ((const struct pool *)arm_work(op)->own)->properties;
}

/* A pool of the type VirtualMachines keeps its size and count here. */
static const struct json *manual_scale(const struct json *properties)
{
	return json_get(properties, "virtualMachinesProfile.scale.manual");
}

static void use_pool(struct op *op, const struct rest_reply *reply)
{
	struct pool *pool = arm_work(op)->own;
	const struct json *manual;
	const char *state;
	struct err err;

	/* Parsed again, to outlive this step. */
	if (!reply->refusal)
		pool->properties = json_get(
			json_parse(&op->arena, reply->http->body, reply->http->body_length, &err),
			"properties");
	manual = manual_scale(pool->properties);
	state = json_string(pool->properties, "provisioningState");
	op->listing.absent = reply->refusal != NULL;
	op->listing.target =
		(int)json_int(manual ? json_first(manual) : pool->properties, "count", 0);
	op->listing.unsettled =
		state && !str_among(state, NAMES("Succeeded", "Failed", "Canceled"));
	if (reply->refusal &&
	    (!op->subject->size || json_is(reply->body, "error.code", "ResourceGroupNotFound")))
		op_fail(op, ERR_CONFIG, "%s", reply->refusal->text);
	else if (!reply->refusal && !pool->properties)
		op_fail(op, ERR_INVALID, "the reply is not an agent pool");
	else if (json_bool(pool->properties, "enableAutoScaling", false))
		op_fail(op, ERR_CONFIG,
			"AKS's own autoscaler is on for it; run az aks nodepool update --disable-cluster-autoscaler");
	else if (json_count(manual) > 1)
		op_fail(op, ERR_CONFIG, "it mixes several sizes, which is not supported");
	else if (pool->properties && op->subject->size &&
		 !json_is(pool->properties, "tags." OWNER_TAG, op->subject->group.family))
		op_fail(op, ERR_CONFIG, "pool %s was not made by burstd, so it is left alone",
			op->pool);
	else
		pool->then(op);
}

static void read_pool(struct op *op, op_fn *then)
{
	struct pool *pool = arm_work(op)->own = ARENA_NEW(&op->arena, struct pool);

	pool->then = then;
	rest_send(op, &(struct rest_request){
			      .url = pool_url(op, ""), .sees_absence = true, .then = use_pool });
}

static void use_cluster(struct op *op, const struct rest_reply *reply)
{
	const struct json *properties = properties_of(op);
	const char *size = str_or(json_string(json_first(manual_scale(properties)), "size"),
				  json_string(properties, "vmSize"));

	azure_describe_size(op, str_or(op->subject->size, size),
			    json_string(reply->body, "location"),
			    json_get(properties, "availabilityZones"));
}

static void describe_pool(struct op *op)
{
	const struct json *properties = op->subject->size ? NULL : properties_of(op);
	struct arm_work *work = arm_work(op);
	int64_t disk_gib = json_int(properties, "osDiskSizeGB", 0);
	struct err ignored;

	work->hardware.disk_gib = disk_gib ? disk_gib : USUAL_DISK_GIB;
	shape_set_label(&work->tagged, "agentpool", op->pool);
	shape_set_label(&work->tagged, "kubernetes.azure.com/agentpool", op->pool);
	if (json_is(properties, "osType", "Windows"))
		shape_set_label(&work->tagged, LABEL_OS, "windows");
	if (json_get(properties, "maxPods"))
		shape_set_resource(&work->tagged, "pods", json_int(properties, "maxPods", 0));
	JSON_EACH(label, json_get(properties, "nodeLabels"))
		shape_set_label(&work->tagged, str_or(json_key(label), ""), json_scalar(label, ""));
	JSON_EACH(taint, json_get(properties, "nodeTaints"))
		shape_parse_taints(&work->tagged, json_string(taint, ""), &ignored);
	azure_read_tags(op, json_get(properties, "tags"));
	rest_get(op, arm_url(op, cluster_id(op), ""), use_cluster);
}

static void describe(struct op *op)
{
	read_pool(op, describe_pool);
}

static void note_machine(struct op *op, const struct json *machine)
{
	const char *resource = json_string(machine, "properties.resourceId");

	op_list_instance(
		op, (struct instance){
			    .id = json_string(machine, "name"),
			    .name = json_string(machine, "name"),
			    .provider_id = resource ? op_printf(op, "azure://%s", resource) : NULL,
			    .address = json_string(
				    json_first(json_get(machine, "properties.network.ipAddresses")),
				    "ip"),
			    .state = INSTANCE_RUNNING });
}

static void read_machines(struct op *op, op_fn *then)
{
	if (properties_of(op))
		arm_list(op, pool_url(op, "/machines"), note_machine, then);
	else
		then(op);
}

static void list_machines(struct op *op)
{
	read_machines(op, op_done);
}

static void list(struct op *op)
{
	read_pool(op, list_machines);
}

static void write_new_pool(struct op *op, struct json_writer *w)
{
	const struct group_settings *group = &op->subject->group;

	jw_string(w, "vmSize", op->subject->size);
	jw_string(w, "mode", "User");
	jw_string(w, "osType", "Linux");
	jw_optional(w, "vnetSubnetID", azure_group_of(op)->subnet);
	jw_object(w, "tags");
	jw_string(w, OWNER_TAG, group->family);
	jw_object_end(w);
	jw_object(w, "nodeLabels");
	VEC_EACH(label, &group->declared.labels)
		jw_string(w, label->key, label->value);
	jw_object_end(w);
	jw_array(w, "nodeTaints");
	VEC_EACH(taint, &group->declared.taints)
		jw_printf(w, NULL, "%s=%s:%s", taint->key, taint->value, taint->effect);
	jw_array_end(w);
}

static void write_manual_scale(struct op *op, struct json_writer *w, const struct json *manual)
{
	jw_object(w, "virtualMachinesProfile");
	jw_object(w, "scale");
	jw_array(w, "manual");
	jw_object(w, NULL);
	jw_copy_except(w, json_first(manual), NAMES("count"));
	jw_int(w, "count", op->to);
	jw_object_end(w);
	jw_array_end(w);
}

static void set_count(struct op *op)
{
	const struct json *properties = properties_of(op);
	struct json_writer w = { 0 };

	jw_object(&w, NULL);
	jw_object(&w, "properties");
	if (properties)
		jw_copy_except(
			&w, properties,
			NAMES("count", "virtualMachinesProfile", "provisioningState", "eTag"));
	else
		write_new_pool(op, &w);
	if (manual_scale(properties))
		write_manual_scale(op, &w, manual_scale(properties));
	else
		jw_int(&w, "count", op->to);
	arm_change(
		op,
		(struct rest_request){ "PUT", pool_url(op, ""),
				       .header = { "If-Match", json_string(properties, "eTag") } },
		&w, op_done);
}

static void grow(struct op *op)
{
	if (op_count_is_as_expected(op, op->listing.target))
		set_count(op);
}

static void add(struct op *op)
{
	read_pool(op, grow);
}

static void delete_machines(struct op *op)
{
	struct json_writer w = { 0 };
	struct strings present = { 0 };

	VEC_EACH(instance, &op->listing.instances) {
		if (strings_have(&op->ids, instance->id))
			*VEC_ADD_IN(&op->arena, &present) = instance->id;
	}
	if (!present.count) {
		op_done(op);
	} else if (op->listing.unsettled) {
		op_fail(op, ERR_RETRY, "the pool is busy with another operation");
	} else {
		jw_object(&w, NULL);
		jw_strings(&w, "machineNames", &present);
		arm_change(op, (struct rest_request){ "POST", pool_url(op, "/deleteMachines") }, &w,
			   op_done);
	}
}

static void look_before_deleting(struct op *op)
{
	read_machines(op, delete_machines);
}

static void remove_machines(struct op *op)
{
	read_pool(op, look_before_deleting);
}

/* Asked to go from none to none, it deletes the pool. */
static void clear_if_empty(struct op *op)
{
	if (op->to || op->listing.instances.count)
		op_fail(op, ERR_CONFIG,
			"lowering the count would let AKS choose a machine to delete");
	else if (op->from)
		grow(op);
	else if (op->listing.target || !properties_of(op))
		op_done(op);
	else
		arm_change(op, (struct rest_request){ "DELETE", pool_url(op, "") }, NULL, op_done);
}

static void look_before_clearing(struct op *op)
{
	read_machines(op, clear_if_empty);
}

static void clear(struct op *op)
{
	read_pool(op, look_before_clearing);
}

const struct azure_kind azure_agent_pool = { "aks", GROUP_POOL,	     describe, list,
					     add,   remove_machines, clear,    clear };
