#include "provider/azure/sizes.h"

#include <string.h>

#include "base/str.h"
#include "base/units.h"
#include "net/url.h"
#include "provider/azure/arm.h"

#define TEMPLATE_TAG "k8s.io_cluster-autoscaler_node-template_"

/* In a tag's name "_" stands for "/", and "~2" for "_". */
static const char *decode_name(struct op *op, const char *text)
{
	struct buf name = { 0 };

	for (; *text; text++) {
		bool is_escape = str_after(text, "~2") != NULL;

		buf_add(&name, is_escape ? "_" : (*text == '_' ? "/" : text), 1);
		text += is_escape;
	}
	return buf_finish(&name, &op->arena);
}

void azure_read_tags(struct op *op, const struct json *tags)
{
	struct shape *shape = &arm_work(op)->tagged;

	JSON_EACH(tag, tags) {
		const char *rest = str_after(json_key(tag), TEMPLATE_TAG);
		const char *gap = rest ? strchr(rest, '_') : NULL;

		if (gap)
			shape_apply_template_tag(
				shape, arena_strndup(&op->arena, rest, (size_t)(gap - rest)),
				decode_name(op, gap + 1), json_string(tag, ""));
		if (str_among(json_key(tag), NAMES("aks-managed-poolName", "poolName"))) {
			shape_set_label(shape, "agentpool", json_string(tag, ""));
			shape_set_label(shape, "kubernetes.azure.com/agentpool",
					json_string(tag, ""));
		}
	}
}

static const struct json *capability(const struct json *sku, const char *name)
{
	return json_get(json_find(json_get(sku, "capabilities"), "name", name), "value");
}

static void note_sku(struct op *op, const struct json *sku)
{
	struct azure_group *group = azure_group_of(op);
	const char *size = arm_work(op)->hardware.type;
	int64_t memory_gb = 0;

	if (!json_is(sku, "resourceType", "virtualMachines") ||
	    !str_eq_nocase(json_string(sku, "name"), size))
		return;
	money_parse(str_or(json_scalar(capability(sku, "MemoryGB"), ""), ""), &memory_gb);
	str_copy(group->size, sizeof(group->size), size);
	group->hardware = (struct hardware){
		.cores = json_int(capability(sku, "vCPUsAvailable"), "",
				  json_int(capability(sku, "vCPUs"), "", 0)),
		.memory_mib = memory_gb / 1000 * 1024 / 1000,
		/* The NP sizes count their FPGAs as GPUs. */
		.gpus = str_after_nocase(size, "Standard_NP") ?
				0 :
				json_int(capability(sku, "GPUs"), "", 0),
		.architecture = json_is(capability(sku, "CpuArchitectureType"), "", "Arm64") ?
					"arm64" :
					NULL,
	};
}

static void finish(struct op *op)
{
	const struct azure_group *group = azure_group_of(op);
	struct arm_work *work = arm_work(op);
	struct hardware *hardware = &work->hardware;

	if (!str_eq(group->size, hardware->type)) {
		op_fail(op, ERR_CONFIG, "Azure has no size %s in %s", hardware->type,
			hardware->region);
		return;
	}
	hardware->cores = group->hardware.cores;
	hardware->memory_mib = group->hardware.memory_mib;
	hardware->gpus = group->hardware.gpus;
	hardware->architecture = group->hardware.architecture;
	shape_from_hardware(&op->shape, hardware);
	shape_set_label(&op->shape, "topology.disk.csi.azure.com/zone",
			str_eq(hardware->zone, "0") ? "" : hardware->zone);
	shape_overlay(&op->shape, &work->tagged);
	op_done(op);
}

/* The list is many megabytes, so it is streamed, and read again only if the size changes. */
void azure_describe_size(struct op *op, const char *size, const char *location,
			 const struct json *zones)
{
	struct hardware *hardware = &arm_work(op)->hardware;

	if (!size || !location) {
		op_fail(op, ERR_CONFIG, "its VM size or its location is not given");
		return;
	}
	hardware->type = arena_strdup(&op->arena, size);
	hardware->region = str_lower(arena_strdup(&op->arena, location));
	if (json_count(zones) > 1)
		op->warning = SEVERAL_ZONES;
	else if (json_first(zones))
		hardware->zone = op_printf(op, "%s-%s", hardware->region,
					   str_or(json_scalar(json_first(zones), ""), ""));
	else
		hardware->zone = "0";
	if (str_eq(azure_group_of(op)->size, size))
		finish(op);
	else
		arm_list(
			op,
			url_format(
				&op->arena,
				"/subscriptions/%s/providers/Microsoft.Compute/skus?api-version=2021-07-01&$filter=%s",
				azure_of(op)->subscription,
				op_printf(op, "location eq '%s'", hardware->region)),
			note_sku, finish);
}
