/*
 * Plain VMs in an availability set (vmType "standard"). Each is a NIC and then a VM, made under
 * our own names; no deployment is ever replayed.
 */
#include "provider/azure/plain_vms.h"

#include <string.h>

#include "base/str.h"
#include "provider/azure/arm.h"
#include "provider/azure/sizes.h"
#include "provider/azure/vm_recipe.h"

#define VMS "Compute/virtualMachines"

/* What is left of a VM after the VM itself. */
struct remains {
	struct strings ids;
};

static const char *vm_url(struct op *op, const char *name, const char *rest)
{
	return arm_url(op, arm_id(op, VMS, name), rest);
}

static void describe_recipe(struct op *op)
{
	const struct json *vm = ((const struct vm_recipe *)arm_work(op)->own)->vm;
	struct json_writer rehearsal = { 0 };
	struct err err;
	int result = recipe_write_vm(op, &rehearsal, &err);

	buf_free(&rehearsal.out);
	if (result < 0) {
		op_fail_with(op, &err);
		return;
	}
	azure_read_tags(op, json_get(vm, "tags"));
	arm_work(op)->hardware.disk_gib =
		json_int(vm, "properties.storageProfile.osDisk.diskSizeGB", 0);
	azure_describe_size(op, json_string(vm, "properties.hardwareProfile.vmSize"),
			    str_or(json_string(vm, "location"), azure_of(op)->location), NULL);
}

static void describe(struct op *op)
{
	recipe_read(op, describe_recipe);
}

/* The template is never ours to remove: the next machine is made from it. */
static void note_vm(struct op *op, const struct json *vm)
{
	struct instance instance = arm_instance(op, vm);

	instance.name = instance.id;
	if (str_eq_nocase(str_after_last(json_string(vm, "properties.availabilitySet.id"), '/'),
			  op->pool) &&
	    !str_eq_nocase(instance.id, azure_group_of(op)->template_vm))
		op_list_instance(op, instance);
}

/* A NIC of ours with no VM is a machine that was only half made, or half deleted. */
static void note_nic(struct op *op, const struct json *nic)
{
	const char *name = json_string(nic, "name");
	const char *address = json_string(json_first(json_get(nic, "properties.ipConfigurations")),
					  "properties.privateIPAddress");

	if (!json_is(nic, "tags." OWNER_TAG, op->pool) || !str_ends(name, "-nic"))
		return;
	name = arena_strndup(&op->arena, name, strlen(name) - strlen("-nic"));
	VEC_EACH(instance, &op->listing.instances) {
		if (str_eq_nocase(instance->id, name)) {
			instance->address = arena_strdup(&op->arena, address);
			return;
		}
	}
	if (!json_get(nic, "properties.virtualMachine"))
		op_list_instance(op, (struct instance){ .id = name,
							.name = name,
							.state = INSTANCE_FAILED,
							.error = "it has a NIC and no VM",
							.is_remnant = true });
}

static void read_next_power(struct op *op);

static void use_power(struct op *op, const struct rest_reply *reply)
{
	size_t *next = arm_work(op)->own;

	if (json_find(json_get(reply->body, "statuses"), "code", "PowerState/deallocated"))
		op->listing.instances.items[*next].state = INSTANCE_OFF;
	++*next;
	read_next_power(op);
}

static void read_next_power(struct op *op)
{
	const size_t *next = arm_work(op)->own;

	if (azure_group_of(op)->deallocates && *next < op->listing.instances.count)
		rest_send(op, &(struct rest_request){
				      .url = vm_url(op, op->listing.instances.items[*next].id,
						    "/instanceView"),
				      .sees_absence = true,
				      .then = use_power });
	else
		arm_list(op, arm_url(op, arm_id(op, "Network/networkInterfaces", NULL), ""),
			 note_nic, op_done);
}

static void use_set(struct op *op, const struct rest_reply *reply)
{
	arm_work(op)->own = ARENA_NEW(&op->arena, size_t);
	if (reply->refusal)
		arm_fail_for_kind(op, "availability set", "Compute/virtualMachineScaleSets",
				  ", but there is a scale set of that name: set vm-type = vmss");
	else
		arm_list(op, vm_url(op, NULL, ""), note_vm, read_next_power);
}

static void list(struct op *op)
{
	rest_send(op,
		  &(struct rest_request){
			  .url = arm_url(op, arm_id(op, "Compute/availabilitySets", op->pool), ""),
			  .sees_absence = true,
			  .then = use_set });
}

static void create_vm(struct op *op)
{
	struct json_writer w = { 0 };
	struct err err;

	if (recipe_write_vm(op, &w, &err) < 0)
		op_fail_with(op, &err);
	else
		arm_change(op, (struct rest_request){ "PUT", vm_url(op, op->name, "") }, &w,
			   op_done);
}

static void create_nic(struct op *op)
{
	struct json_writer w = { 0 };

	recipe_write_nic(op, &w);
	arm_change(op, (struct rest_request){ "PUT", arm_url(op, nic_id(op, op->name), "") }, &w,
		   create_vm);
}

static void start_or_create(struct op *op, const struct rest_reply *reply)
{
	if (reply->refusal)
		recipe_read(op, create_nic);
	else if (json_find(json_get(reply->body, "statuses"), "code", "PowerState/deallocated"))
		arm_change(op, (struct rest_request){ "POST", vm_url(op, op->name, "/start") },
			   NULL, op_done);
	else
		op_done(op);
}

static void add(struct op *op)
{
	rest_send(op, &(struct rest_request){ .url = vm_url(op, op->name, "/instanceView"),
					      .sees_absence = true,
					      .then = start_or_create });
}

static void delete_remains(struct op *op)
{
	struct strings *ids = &((struct remains *)arm_work(op)->own)->ids;

	if (ids->count)
		arm_change(op,
			   (struct rest_request){ "DELETE",
						  arm_url(op, ids->items[--ids->count], "") },
			   NULL, delete_remains);
	else
		op_done(op);
}

static void note_remain(struct op *op, const char *id)
{
	struct strings *ids = &((struct remains *)arm_work(op)->own)->ids;

	if (str_after(id, "/subscriptions/"))
		*VEC_ADD_IN(&op->arena, ids) = arena_strdup(&op->arena, id);
}

/* Ours take their NIC and disk with them; one made by other means may not. Data disks are left. */
static void delete_vm(struct op *op, const struct rest_reply *reply)
{
	const struct json *properties = json_get(reply->body, "properties");

	arm_work(op)->own = ARENA_NEW(&op->arena, struct remains);
	if (reply->refusal) {
		note_remain(op, nic_id(op, op->name));
		delete_remains(op);
		return;
	}
	note_remain(op, json_string(properties, "storageProfile.osDisk.managedDisk.id"));
	JSON_EACH(nic, json_get(properties, "networkProfile.networkInterfaces"))
		note_remain(op, json_string(nic, "id"));
	arm_work(op)->accepts_early = true;
	arm_change(op, (struct rest_request){ "DELETE", vm_url(op, op->name, "") }, NULL,
		   delete_remains);
}

static void remove_machine(struct op *op)
{
	if (azure_group_of(op)->deallocates && !op->discard)
		arm_change(op, (struct rest_request){ "POST", vm_url(op, op->name, "/deallocate") },
			   NULL, op_done);
	else
		rest_send(op, &(struct rest_request){ .url = vm_url(op, op->name, ""),
						      .sees_absence = true,
						      .then = delete_vm });
}

const struct azure_kind azure_plain_vms = { "standard", GROUP_NAMED, describe,
					    list,	add,	     remove_machine };
