#include "provider/azure/vm_recipe.h"

#include "base/base64.h"
#include "base/str.h"
#include "base/yaml.h"
#include "sys/file.h"

#define MAX_JOIN_SCRIPT_BYTES (64 * KIB)

struct reading {
	struct vm_recipe recipe;
	op_fn *then;
};

const char *nic_id(struct op *op, const char *vm_name)
{
	return arm_id(op, "Network/networkInterfaces", op_printf(op, "%s-nic", vm_name));
}

static const struct json *keep(struct op *op, const struct rest_reply *reply)
{
	struct err ignored;

	return json_parse(&op->arena, reply->http->body, reply->http->body_length, &ignored);
}

static const struct json *primary_of(const struct json *list)
{
	JSON_EACH(item, list) {
		if (json_bool(item, "properties.primary", false))
			return item;
	}
	return json_first(list);
}

static void check_recipe(struct op *op)
{
	const struct reading *reading = arm_work(op)->own;
	const struct json *vm = reading->recipe.vm;
	const struct json *address =
		primary_of(json_get(reading->recipe.nic, "properties.ipConfigurations"));

	if (!json_get(vm, "properties.storageProfile.imageReference") ||
	    !json_get(address, "properties.subnet.id"))
		op_fail(op, ERR_CONFIG,
			"the template needs a VM made from an image, and a NIC in a subnet");
	else if (!json_first(
			 json_get(vm, "properties.osProfile.linuxConfiguration.ssh.publicKeys")))
		op_fail(op, ERR_CONFIG,
			"the template needs an SSH public key: Azure never gives a password back");
	else
		reading->then(op);
}

static void use_nic(struct op *op, const struct rest_reply *reply)
{
	((struct reading *)arm_work(op)->own)->recipe.nic = keep(op, reply);
	check_recipe(op);
}

static void use_vm(struct op *op, const struct rest_reply *reply)
{
	const char *nic = json_string(
		primary_of(json_get(reply->body, "properties.networkProfile.networkInterfaces")),
		"id");

	((struct reading *)arm_work(op)->own)->recipe.vm = keep(op, reply);
	if (str_after(nic, "/subscriptions/"))
		rest_get(op, arm_url(op, nic, ""), use_nic);
	else
		op_fail(op, ERR_CONFIG, "the template VM has no NIC");
}

void recipe_read(struct op *op, op_fn *then)
{
	const struct azure_group *group = azure_group_of(op);
	struct reading *reading = arm_work(op)->own = ARENA_NEW(&op->arena, struct reading);
	const struct json *spec = NULL;
	struct buf text = { 0 };
	struct err err;

	reading->then = then;
	if (!group->spec_file) {
		rest_get(op,
			 arm_url(op, arm_id(op, "Compute/virtualMachines", group->template_vm), ""),
			 use_vm);
		return;
	}
	if (file_read_text(group->spec_file, MIB, &text, &err) == 0 &&
	    !(spec = yaml_parse(&op->arena, buf_text(&text), text.length, &err)))
		err_wrap(&err, "%s", group->spec_file);
	buf_free(&text);
	reading->recipe = (struct vm_recipe){ json_get(spec, "vm"), json_get(spec, "nic") };
	if (spec)
		check_recipe(op);
	else
		op_fail(op, ERR_CONFIG, "%s", err.text);
}

static void write_head(struct op *op, struct json_writer *w, const struct json *vm)
{
	jw_object(w, NULL);
	jw_string(w, "location", str_or(json_string(vm, "location"), azure_of(op)->location));
	jw_object(w, "tags");
	jw_copy_except(w, json_get(vm, "tags"), NAMES(OWNER_TAG));
	jw_string(w, OWNER_TAG, op->pool);
	jw_object_end(w);
}

static void write_reference(struct json_writer *w, const char *key, const char *id)
{
	if (!id)
		return;
	jw_object(w, key);
	jw_string(w, "id", id);
	jw_object_end(w);
}

void recipe_write_nic(struct op *op, struct json_writer *w)
{
	const struct vm_recipe *recipe = arm_work(op)->own;
	const struct json *nic = json_get(recipe->nic, "properties");
	const struct json *address =
		json_get(primary_of(json_get(nic, "ipConfigurations")), "properties");

	write_head(op, w, recipe->vm);
	jw_object(w, "properties");
	jw_copy_only(w, nic, NAMES("enableIPForwarding", "enableAcceleratedNetworking"));
	write_reference(w, "networkSecurityGroup", json_string(nic, "networkSecurityGroup.id"));
	jw_array(w, "ipConfigurations");
	jw_object(w, NULL);
	jw_string(w, "name", "ipconfig1");
	jw_object(w, "properties");
	jw_string(w, "privateIPAllocationMethod", "Dynamic");
	write_reference(w, "subnet", json_string(address, "subnet.id"));
	jw_copy_only(w, address,
		     NAMES("loadBalancerBackendAddressPools", "applicationSecurityGroups"));
	jw_object_end(w);
	jw_object_end(w);
	jw_array_end(w);
}

static void write_storage(struct json_writer *w, const struct json *storage)
{
	jw_object(w, "storageProfile");
	jw_object(w, "imageReference");
	jw_copy_except(w, json_get(storage, "imageReference"), NAMES("exactVersion"));
	jw_object_end(w);
	jw_object(w, "osDisk");
	jw_string(w, "createOption", "FromImage");
	jw_string(w, "deleteOption", "Delete");
	jw_copy_only(w, json_get(storage, "osDisk"),
		     NAMES("caching", "diskSizeGB", "diffDiskSettings"));
	jw_object(w, "managedDisk");
	jw_copy_only(w, json_get(storage, "osDisk.managedDisk"),
		     NAMES("storageAccountType", "diskEncryptionSet"));
	jw_object_end(w);
	jw_object_end(w);
	jw_object_end(w);
}

static void write_network(struct op *op, struct json_writer *w)
{
	jw_object(w, "networkProfile");
	jw_array(w, "networkInterfaces");
	jw_object(w, NULL);
	jw_string(w, "id", nic_id(op, op->name));
	jw_object(w, "properties");
	jw_bool(w, "primary", true);
	jw_string(w, "deleteOption", "Delete");
	jw_object_end(w);
	jw_object_end(w);
	jw_array_end(w);
	jw_object_end(w);
}

static void write_identity(struct json_writer *w, const struct json *identity)
{
	if (!json_first(json_get(identity, "userAssignedIdentities")))
		return;
	jw_object(w, "identity");
	jw_string(w, "type", "UserAssigned");
	jw_object(w, "userAssignedIdentities");
	JSON_EACH(assigned, json_get(identity, "userAssignedIdentities")) {
		jw_object(w, str_or(json_key(assigned), ""));
		jw_object_end(w);
	}
	jw_object_end(w);
	jw_object_end(w);
}

int recipe_write_vm(struct op *op, struct json_writer *w, struct err *err)
{
	const struct json *vm = ((const struct vm_recipe *)arm_work(op)->own)->vm;
	const struct json *properties = json_get(vm, "properties");
	struct buf script = { 0 };
	struct buf encoded = { 0 };

	if (file_read_text(azure_group_of(op)->join_script, MAX_JOIN_SCRIPT_BYTES, &script, err) <
	    0) {
		buf_free(&script);
		err->kind = ERR_CONFIG;
		return -1;
	}
	base64_encode(&encoded, buf_text(&script), script.length);
	write_head(op, w, vm);
	jw_copy_only(w, vm, NAMES("plan"));
	write_identity(w, json_get(vm, "identity"));
	jw_object(w, "properties");
	jw_copy_only(w, properties, NAMES("hardwareProfile", "securityProfile", "licenseType"));
	write_reference(w, "availabilitySet", arm_id(op, "Compute/availabilitySets", op->pool));
	write_storage(w, json_get(properties, "storageProfile"));
	write_network(op, w);
	jw_object(w, "osProfile");
	jw_string(w, "computerName", op->name);
	jw_copy_only(w, json_get(properties, "osProfile"), NAMES("adminUsername"));
	jw_string(w, "customData", buf_text(&encoded));
	jw_object(w, "linuxConfiguration");
	jw_bool(w, "disablePasswordAuthentication", true);
	jw_copy_only(w, json_get(properties, "osProfile.linuxConfiguration"), NAMES("ssh"));
	buf_free(&script);
	buf_free(&encoded);
	return 0;
}
