#include "model/requests.h"

#include <string.h>

static void read_container(struct tally *needs, const struct json *container,
			   const struct json *statuses, bool resize_refused)
{
	const struct json *status = json_find(statuses, "name", json_string(container, "name"));
	bool was_resizable = json_get(status, "resources") != NULL;

	memset(needs, 0, sizeof(*needs));
	if (!(was_resizable && resize_refused)) {
		/* A manifest has not been through the API server, which copies limits to requests.
		 */
		tally_read(needs, json_get(container, "resources.limits"));
		tally_read(needs, json_get(container, "resources.requests"));
	}
	/* During a resize in place, the larger of the old and the new size is held. */
	if (was_resizable) {
		struct tally held = { 0 };

		tally_read(&held, json_get(status, "resources.requests"));
		tally_raise(needs, &held);
		tally_read(&held, json_get(status, "allocatedResources"));
		tally_raise(needs, &held);
	}
}

static void apply_pod_level(struct tally *total, const struct json *resources)
{
	struct tally limits = { 0 };

	tally_read(&limits, json_get(resources, "limits"));
	for (int i = 0; i < resource_count(); i++) {
		if (!total->of[i])
			total->of[i] = limits.of[i];
	}
	tally_read(total, json_get(resources, "requests"));
}

void requests_sum(struct tally *total, const struct json *spec, const struct json *status)
{
	const struct json *resize =
		json_find(json_get(status, "conditions"), "type", "PodResizePending");
	bool refused = json_is(resize, "reason", "Infeasible");
	struct tally startup_peak = { 0 };
	struct tally needs;

	memset(total, 0, sizeof(*total));
	JSON_EACH(container, json_get(spec, "initContainers")) {
		if (json_is(container, "restartPolicy", "Always")) {
			read_container(&needs, container, json_get(status, "initContainerStatuses"),
				       refused);
			tally_add(total, &needs);
		} else {
			/* It runs beside the sidecars that started before it. */
			read_container(&needs, container, NULL, false);
			tally_add(&needs, total);
			tally_raise(&startup_peak, &needs);
		}
	}
	JSON_EACH(container, json_get(spec, "containers")) {
		read_container(&needs, container, json_get(status, "containerStatuses"), refused);
		tally_add(total, &needs);
	}
	tally_raise(total, &startup_peak);
	if (json_get(spec, "resources"))
		apply_pod_level(total, json_get(spec, "resources"));
	if (json_get(spec, "overhead")) {
		memset(&needs, 0, sizeof(needs));
		tally_read(&needs, json_get(spec, "overhead"));
		tally_add(total, &needs);
	}
	total->of[RESOURCE_PODS] = 1;
}
