#include "etcd.h"

#include <string.h>

#include "base/str.h"
#include "journal.h"
#include "objects.h"

/* Longer than a Lease: no election can survive its record being changed under the holder. */
#define OUTAGE_MS (30 * SECOND_MS)
/* More than a run makes: once the versions have caught up, nothing shows that they went back. */
#define VERSIONS_LOST 100000

static void wake_daemons(void)
{
	DAEMONS_EACH(daemon)
		daemon->wakes_ms = 0;
}

static void publish(struct sim_cluster *cluster, enum resource resource, const char *type,
		    struct buf *object)
{
	struct sim_event *event = &cluster->events[cluster->event_count++ % KEPT_EVENTS];
	struct buf text = { 0 };

	buf_printf(&text, "{\"type\":\"%s\",\"object\":%s}\n", type, object->data);
	if (text.length >= MAX_EVENT_BYTES)
		violation(RULE_ROOM, "an event is too long");
	cluster->compacted_version = event->version;
	event->resource = resource;
	event->version = cluster->version;
	str_copy(event->text, MAX_EVENT_BYTES, text.data);
	buf_free(&text);
	buf_free(object);
	wake_daemons();
}

void node_changed(struct host *host, const char *type)
{
	struct sim_cluster *cluster = &world->clusters[host->pool->cluster];
	struct buf object = { 0 };

	host->node.version = ++cluster->version;
	write_node(&object, host);
	publish(cluster, NODES, type, &object);
}

void pod_changed(struct sim_pod *pod, const char *type)
{
	struct sim_cluster *cluster = &world->clusters[pod->app->cluster];
	struct buf object = { 0 };

	pod->version = ++cluster->version;
	write_pod(&object, pod);
	publish(cluster, PODS, type, &object);
}

void budget_changed(void)
{
	struct buf object = { 0 };

	world->budget_version = ++world->clusters[HOME].version;
	write_budget(&object);
	publish(&world->clusters[HOME], BUDGETS, "MODIFIED", &object);
}

void etcd_back_up(struct sim_cluster *cluster)
{
	struct backup *backup = &cluster->backup;

	note("* cluster %d is backed up", (int)(cluster - world->clusters));
	backup->at_ms = world->now_ms;
	backup->version = cluster->version;
	memcpy(backup->leases, cluster->leases, sizeof(backup->leases));
	HOSTS_EACH(host)
		backup->marks[host - world->hosts] = host->node.marks;
	cluster->version += VERSIONS_LOST;
}

void etcd_begin_restore(struct sim_cluster *cluster)
{
	note("* cluster %d goes down", (int)(cluster - world->clusters));
	cluster->down_until_ms = world->now_ms + OUTAGE_MS;
	cluster->outages++;
	wake_daemons();
}

/* A Node that the backup lacks is registered anew by its kubelet. */
static void restore_node(struct host *host, const struct backup *backup)
{
	struct sim_node *node = &host->node;

	if (node->registered_ms < backup->at_ms) {
		node->marks = backup->marks[host - world->hosts];
	} else if (host->works) {
		node->marks = (struct marks){ 0 };
		node->uid = ++world->serials;
		node->registered_ms = node->transition_ms = world->now_ms;
	}
	node_changed(host, "MODIFIED");
}

/* Pods stay as they are: what a restore does to them is not a daemon's doing. */
static void restore(struct sim_cluster *cluster)
{
	int index = (int)(cluster - world->clusters);

	note("* cluster %d is restored", index);
	cluster->version = cluster->backup.version;
	memcpy(cluster->leases, cluster->backup.leases, sizeof(cluster->leases));
	HOSTS_EACH(host) {
		if (host->node.exists && host->pool->cluster == index)
			restore_node(host, &cluster->backup);
	}
	PODS_EACH(pod) {
		if (pod->app && pod->app->cluster == index)
			pod_changed(pod, "MODIFIED");
	}
	if (index == HOME && world->has_budget)
		budget_changed();
	EACH(event, cluster->events, KEPT_EVENTS)
		event->version = 0;
	cluster->compacted_version = cluster->version;
	cluster->down_until_ms = cluster->backup.at_ms = 0;
	cluster->restored_ms = world->upset_ms = world->now_ms;
}

/* To strip the marks from a machine that is already going would open it to pods, past help. */
static bool is_machine_going(void)
{
	HOSTS_EACH(host) {
		if (host->stops_ms)
			return true;
	}
	return false;
}

void etcd_step(void)
{
	EACH(cluster, world->clusters, CLUSTERS) {
		if (cluster->down_until_ms && world->now_ms >= cluster->down_until_ms &&
		    !is_machine_going())
			restore(cluster);
	}
}
