#include "provider/azure/scale_set.h"

#include "base/str.h"
#include "net/url.h"
#include "provider/azure/arm.h"
#include "provider/azure/sizes.h"

#define SCALE_SETS "Compute/virtualMachineScaleSets"

struct set {
	void (*then)(struct op *op, const struct json *set);
	const char *sku, *tier, *etag;
};

static const char *set_url(struct op *op, const char *rest)
{
	return arm_url(op, arm_id(op, SCALE_SETS, op->pool), rest);
}

static void use_set(struct op *op, const struct rest_reply *reply)
{
	struct set *set = arm_work(op)->own;

	if (reply->refusal) {
		arm_fail_for_kind(
			op, "scale set", "Compute/availabilitySets",
			", but there is an availability set of that name: set vm-type = standard");
		return;
	}
	op->listing.target = (int)json_int(reply->body, "sku.capacity", -1);
	set->sku = arena_strdup(&op->arena, json_string(reply->body, "sku.name"));
	set->tier = arena_strdup(&op->arena, json_string(reply->body, "sku.tier"));
	set->etag = arena_strdup(&op->arena, json_string(reply->body, "etag"));
	if (op->listing.target < 0)
		op_fail(op, ERR_INVALID, "the reply is not a scale set with a capacity");
	else
		set->then(op, reply->body);
}

static void read_set(struct op *op, void (*then)(struct op *op, const struct json *set))
{
	struct set *set = arm_work(op)->own = ARENA_NEW(&op->arena, struct set);

	set->then = then;
	rest_send(op, &(struct rest_request){
			      .url = set_url(op, ""), .sees_absence = true, .then = use_set });
}

static void describe_set(struct op *op, const struct json *set)
{
	azure_read_tags(op, json_get(set, "tags"));
	arm_work(op)->hardware.disk_gib = json_int(
		set, "properties.virtualMachineProfile.storageProfile.osDisk.diskSizeGB", 0);
	if (json_bool(set, "properties.overprovision", false))
		op->warning = "it overprovisions, so nodes will join and vanish; turn that off";
	azure_describe_size(op, json_string(set, "sku.name"), json_string(set, "location"),
			    json_get(set, "zones"));
}

static void describe(struct op *op)
{
	read_set(op, describe_set);
}

static void note_member(struct op *op, const struct json *vm)
{
	struct instance instance = arm_instance(op, vm);

	op->listing.unsettled |= instance.state == INSTANCE_DELETING;
	op_list_instance(op, instance);
}

/* A flexible set's members are ordinary VMs. */
static void read_members(struct op *op, const struct json *set, op_fn *then)
{
	const char *filter = op_printf(op, "'virtualMachineScaleSet/id' eq '%s'",
				       str_or(json_string(set, "id"), ""));

	if (json_is(set, "properties.orchestrationMode", "Flexible"))
		arm_list(
			op,
			arm_url(op, arm_id(op, "Compute/virtualMachines", NULL),
				url_format(&op->arena, "?$filter=%s&$expand=instanceView", filter)),
			note_member, then);
	else
		arm_list(op, set_url(op, "/virtualMachines?$expand=instanceView"), note_member,
			 then);
}

static void list_members(struct op *op, const struct json *set)
{
	read_members(op, set, op_done);
}

static void list(struct op *op)
{
	read_set(op, list_members);
}

static void set_capacity(struct op *op)
{
	const struct set *set = arm_work(op)->own;
	struct json_writer w = { 0 };

	jw_object(&w, NULL);
	jw_object(&w, "sku");
	jw_optional(&w, "name", set->sku);
	jw_optional(&w, "tier", set->tier);
	jw_int(&w, "capacity", op->to);
	arm_change(op,
		   (struct rest_request){ "PATCH", set_url(op, ""),
					  .header = { "If-Match", set->etag } },
		   &w, op_done);
}

static void grow(struct op *op, const struct json *set UNUSED)
{
	if (op_count_is_as_expected(op, op->listing.target))
		set_capacity(op);
}

static void add_now(struct op *op)
{
	read_set(op, grow);
}

static void add(struct op *op)
{
	arm_when_allowed(op, add_now);
}

static void delete_members(struct op *op)
{
	struct json_writer w = { 0 };
	struct strings present = { 0 };

	VEC_EACH(instance, &op->listing.instances) {
		if (instance->state != INSTANCE_DELETING && strings_have(&op->ids, instance->id))
			*VEC_ADD_IN(&op->arena, &present) = instance->id;
	}
	if (!present.count) {
		op_done(op);
		return;
	}
	jw_object(&w, NULL);
	jw_strings(&w, "instanceIds", &present);
	arm_change(op, (struct rest_request){ "POST", set_url(op, "/delete") }, &w, op_done);
}

static void look_before_deleting(struct op *op, const struct json *set)
{
	read_members(op, set, delete_members);
}

static void remove_now(struct op *op)
{
	read_set(op, look_before_deleting);
}

static void remove_machines(struct op *op)
{
	arm_when_allowed(op, remove_now);
}

static void shrink_if_empty(struct op *op)
{
	if (op->to || op->listing.instances.count)
		op_fail(op, ERR_CONFIG,
			"lowering the capacity would let Azure choose a machine to delete");
	else if (op_count_is_as_expected(op, op->listing.target))
		set_capacity(op);
}

static void look_before_shrinking(struct op *op, const struct json *set)
{
	read_members(op, set, shrink_if_empty);
}

static void cancel(struct op *op)
{
	read_set(op, look_before_shrinking);
}

static const char *tag_value(const void *tags, const char *key)
{
	return json_string(json_member_nocase(tags, key), "");
}

static void note_set(struct op *op, const struct json *set)
{
	const struct json *tags = json_get(set, "tags");

	if (op_wants_tags(op, tags, tag_value))
		op_discovered(op, json_string(set, "name"), json_int(tags, "min", 0),
			      json_int(tags, "max", -1));
}

void azure_discover(struct op *op)
{
	arm_list(op, arm_url(op, arm_id(op, SCALE_SETS, NULL), ""), note_set, op_done);
}

const struct azure_kind azure_scale_set = { "vmss", GROUP_POOL,	     describe, list,
					    add,    remove_machines, cancel };
