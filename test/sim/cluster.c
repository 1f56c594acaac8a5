/* The API server: as much of it as the daemon may use. Any other request is a violation. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "sim.h"

#define GRACE_MS (60 * SECOND_MS)

static struct short_text date_of(int64_t moment_ms)
{
	return date_text(EPOCH_MS + moment_ms);
}

static void write_node(struct buf *out, const struct host *host)
{
	buf_printf(
		out,
		"{\"metadata\":{\"name\":\"%s\",\"uid\":\"%d\",\"resourceVersion\":\"%d\",\"creationTimestamp\":\"%s\"%s},",
		host->name, host->serial, (int)host->version, date_of(host->registered_ms).text,
		host->cordon_noted ? ",\"annotations\":{\"burstd.io/cordoned\":\"true\"}" : "");
	buf_printf(out, "\"spec\":{\"unschedulable\":%s,\"taints\":%s",
		   host->cordoned ? "true" : "false", str_or(host->taints, "[]"));
	if (host->group == CHEAP || host->group == DEAR)
		buf_printf(out, ",\"providerID\":\"civo://%d\"", host->serial);
	buf_printf(
		out,
		"},\"status\":{\"allocatable\":{\"cpu\":\"%d\",\"pods\":\"9\"},\"nodeInfo\":{\"bootID\":\"%d\"},"
		"\"conditions\":[{\"type\":\"Ready\",\"status\":\"%s\"}]}}",
		NODE_CORES, (int)host->boots, host->ready ? "True" : "Unknown");
}

static void write_pod(struct buf *out, const struct sim_pod *pod)
{
	buf_printf(
		out,
		"{\"metadata\":{\"name\":\"p%d\",\"resourceVersion\":\"%d\",\"creationTimestamp\":\"%s\","
		"\"ownerReferences\":[{\"kind\":\"%s\",\"controller\":true}]",
		pod->serial, (int)world->version, date_of(pod->made_ms).text,
		pod->app == PRECIOUS ? "Workflow" : "ReplicaSet");
	if (pod->gone_ms)
		buf_printf(out, ",\"deletionTimestamp\":\"%s\"", date_of(pod->gone_ms).text);
	buf_printf(out,
		   "},\"spec\":{\"containers\":[{\"resources\":{\"requests\":{\"cpu\":\"%d\"}}}]",
		   app_cores[pod->app]);
	if (pod->host != NOWHERE)
		buf_printf(out, ",\"nodeName\":\"%s\"}}", world->hosts[pod->host].name);
	else
		buf_puts(
			out,
			"},\"status\":{\"conditions\":[{\"type\":\"PodScheduled\",\"status\":\"False\",\"reason\":\"Unschedulable\"}]}}");
}

static void publish(const char *type, struct host *host, const struct sim_pod *pod)
{
	struct event *event = &world->events[++world->version % KEPT_EVENTS];
	struct buf object = { 0 };

	if (host) {
		host->version = world->version;
		write_node(&object, host);
	} else {
		write_pod(&object, pod);
	}
	event->of_node = host != NULL;
	snprintf(event->text, sizeof(event->text), "{\"type\":\"%s\",\"object\":%s}\n", type,
		 object.data);
	buf_free(&object);
}

void node_changed(struct host *host, const char *type)
{
	publish(type, host, NULL);
}

void pod_changed(struct sim_pod *pod, const char *type)
{
	publish(type, NULL, pod);
}

int pods_on(const struct host *host)
{
	int count = 0;

	for (int i = 0; i < MAX_PODS; i++)
		count += world->pods[i].exists && world->pods[i].host == host - world->hosts;
	return count;
}

static int list(const char *target, struct buf *body)
{
	const char *on_node = str_after(strstr(target, "nodeName%3D"), "nodeName%3D");
	struct buf items = { 0 };

	if (str_has(target, "provisioningrequests"))
		return 404;
	for (int i = 0; i < MAX_HOSTS && str_has(target, "/nodes?"); i++) {
		if (world->hosts[i].has_node) {
			buf_separate(&items, ",");
			write_node(&items, &world->hosts[i]);
		}
	}
	for (int i = 0; i < MAX_PODS && str_has(target, "/pods?"); i++) {
		const struct sim_pod *pod = &world->pods[i];

		if (pod->exists && (!on_node || (pod->host != NOWHERE &&
						 str_eq(world->hosts[pod->host].name, on_node)))) {
			buf_separate(&items, ",");
			write_pod(&items, pod);
		}
	}
	buf_printf(
		body,
		"{\"kind\":\"PodList\",\"metadata\":{\"resourceVersion\":\"%d\"},\"items\":[%s]}",
		(int)world->version, buf_text(&items));
	buf_free(&items);
	return 200;
}

static int patch_node(struct host *host, const struct json *patch)
{
	const struct json *annotations = json_get(patch, "metadata.annotations");
	struct json_writer taints = { 0 };

	if (json_int(patch, "metadata.resourceVersion", 0) != host->version)
		return 409;
	if (annotations)
		host->cordon_noted = json_member(annotations, "burstd.io/cordoned") != NULL;
	host->cordoned = json_bool(patch, "spec.unschedulable", host->cordoned);
	jw_copy(&taints, NULL, json_get(patch, "spec.taints"));
	str_copy(host->taints, sizeof(host->taints),
		 str_eq(taints.out.data, "[]") ? "" : taints.out.data);
	buf_free(&taints.out);
	node_changed(host, "MODIFIED");
	return 200;
}

static int answer_node(const struct request *request, const char *name, struct arena *arena,
		       struct buf *body)
{
	struct host *host = world->hosts;
	int status = 200;

	while (host < world->hosts + MAX_HOSTS && !(host->has_node && str_eq(host->name, name)))
		host++;
	if (host == world->hosts + MAX_HOSTS)
		return 404;
	if (str_eq(request->method, "PATCH"))
		status = patch_node(host, request_json(request, arena));
	if (str_eq(request->method, "DELETE")) {
		if (host->exists)
			violation("deleted the Node of %s, which exists", host->name);
		host->has_node = false;
		node_changed(host, "DELETED");
	}
	write_node(body, host);
	return status;
}

/* The web app has a budget of one disruption at a time. */
static int evict(const char *target)
{
	int serial = (int)strtol(strstr(target, "/pods/p") + strlen("/pods/p"), NULL, 10);
	struct sim_pod *victim = NULL;
	int disrupted = 0;

	for (struct sim_pod *pod = world->pods; pod < world->pods + MAX_PODS; pod++) {
		if (pod->exists && pod->serial == serial)
			victim = pod;
		disrupted +=
			pod->exists && pod->app == WEB && (pod->gone_ms || pod->host == NOWHERE);
	}
	if (!victim)
		return 404;
	if (victim->app == PRECIOUS && !victim->gone_ms)
		violation("evicted p%d, which nothing would recreate", serial);
	if (victim->app == WEB && disrupted && !victim->gone_ms)
		return 429;
	if (!victim->gone_ms) {
		victim->gone_ms = world->now_ms + roll(GRACE_MS) + 1;
		pod_changed(victim, "MODIFIED");
	}
	return 201;
}

static int answer_lease(const struct request *request, struct arena *arena, struct buf *body)
{
	if (!str_eq(request->method, "GET")) {
		const struct json *lease = request_json(request, arena);

		if (json_int(lease, "metadata.resourceVersion", 0) != world->lease_version)
			return 409;
		snprintf(
			world->lease, sizeof(world->lease),
			"{\"metadata\":{\"resourceVersion\":\"%d\"},\"spec\":{\"holderIdentity\":\"%s\",\"leaseDurationSeconds\":300}}",
			(int)++world->lease_version, json_string(lease, "spec.holderIdentity"));
	}
	buf_puts(body, world->lease);
	return *world->lease ? 200 : 404;
}

int cluster_answer(const struct request *request, struct buf *body)
{
	const char *node = str_after(request->target, "/api/v1/nodes/");
	struct arena arena = { 0 };
	int status = 201;

	if (node)
		status = answer_node(request, node, &arena, body);
	else if (str_has(request->target, "/leases"))
		status = answer_lease(request, &arena, body);
	else if (str_eq(request->method, "GET"))
		status = list(request->target, body);
	else if (str_ends(request->target, "/eviction"))
		status = evict(request->target);
	else if (!str_ends(request->target, "/events"))
		violation("unexpected %s %s", request->method, request->target);
	if (!body->length)
		buf_puts(body, "{}");
	arena_free(&arena);
	return status;
}
