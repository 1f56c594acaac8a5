#include "provider/sizing.h"

#include <stdlib.h>
#include <string.h>

#include "base/str.h"
#include "model/labels.h"
#include "model/quantity.h"

#define LARGEST_FIGURE 100000000

struct tier {
	int64_t width;
	int64_t reserved_per_10000;
};

static int64_t less_reserved(int64_t amount, const struct tier *tier)
{
	int64_t reserved = 0;

	for (int64_t left = amount; left > 0; left -= tier->width, tier++)
		reserved += MIN(left, tier->width) * tier->reserved_per_10000;
	return amount - (reserved + 9999) / 10000;
}

static int64_t bounded(int64_t figure)
{
	return MAX(MIN(figure, LARGEST_FIGURE), 0);
}

void shape_from_hardware(struct shape *shape, const struct hardware *hardware)
{
	static const struct tier millicores[] = {
		{ 1000, 600 }, { 1000, 100 }, { 2000, 50 }, { INT64_MAX, 25 }
	};
	static const struct tier mebibytes[] = {
		{ 4096, 2500 }, { 4096, 2000 }, { 8192, 1000 }, { 114688, 600 }, { INT64_MAX, 200 },
	};
	const int64_t system_and_eviction_mib = 300;
	bool is_arm = str_after_nocase(hardware->architecture, "arm") != NULL;
	int64_t memory_mib =
		less_reserved(bounded(hardware->memory_mib), mebibytes) - system_and_eviction_mib;

	shape_set_resource(shape, "cpu",
			   less_reserved(bounded(hardware->cores) * 1000, millicores));
	shape_set_resource(shape, "memory", memory_mib * (int64_t)MIB);
	/* The kubelet keeps a tenth free, and the file system takes some more. */
	if (hardware->disk_gib > 0)
		shape_set_resource(shape, "ephemeral-storage",
				   bounded(hardware->disk_gib) * 1024 * 85 / 100 * (int64_t)MIB);
	if (hardware->gpus > 0)
		shape_set_resource(shape, "nvidia.com/gpu", hardware->gpus);
	shape_set_label(shape, LABEL_ARCH, is_arm ? "arm64" : "amd64");
	shape_set_label(shape, LABEL_OS, "linux");
	shape_set_label(shape, LABEL_INSTANCE_TYPE, hardware->type);
	shape_set_label(shape, LABEL_REGION, hardware->region);
	shape_set_label(shape, LABEL_ZONE, hardware->zone);
}

void shape_apply_template_tag(struct shape *shape, const char *kind, const char *name,
			      const char *value)
{
	int64_t amount;

	value = str_or(value, "");
	if (str_eq(kind, "label")) {
		shape_set_label(shape, name, value);
	} else if (str_eq(kind, "resources") && quantity_parse(name, value, &amount)) {
		shape_set_resource(shape, name, amount);
	} else if (str_eq(kind, "taint") && strchr(value, ':')) {
		char *taint_value = xstrndup(value, strcspn(value, ":"));

		shape_set_taint(shape, name, taint_value, str_after_last(value, ':'));
		free(taint_value);
	}
}
