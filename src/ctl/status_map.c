/* The status as a ConfigMap in cluster-autoscaler's layout, for the tools that read that. */
#include <stdlib.h>

#include "ctl/headcount.h"
#include "kube/writes.h"

#define SHORTEST_GAP_MS (2 * SECOND_MS)
#define HEARTBEAT_MS MINUTE_MS

struct page {
	struct buf yaml;
	const char *now;
};

static void write_times(struct page *page, int indent)
{
	buf_printf(&page->yaml, "%*slastProbeTime: \"%s\"\n", indent, "", page->now);
}

static void write_health(struct page *page, int indent, bool is_healthy,
			 const struct headcount *count)
{
	const char *const lines[] = { "total", "ready", "notStarted", "suspended", "beingDeleted" };
	int values[] = { count->ready + count->unready + count->not_started + count->suspended +
				 count->being_deleted,
			 count->ready, count->not_started, count->suspended, count->being_deleted };
	struct buf *yaml = &page->yaml;

	buf_printf(yaml, "%*shealth:\n%*sstatus: %s\n", indent, "", indent + 2, "",
		   is_healthy ? "Healthy" : "Unhealthy");
	write_times(page, indent + 2);
	buf_printf(yaml, "%*snodeCounts:\n%*sregistered:\n", indent + 2, "", indent + 4, "");
	for (size_t i = 0; i < COUNT(lines); i++)
		buf_printf(yaml, "%*s%s: %d\n", indent + 6, "", lines[i], values[i]);
	buf_printf(yaml, "%*sunready:\n%*stotal: %d\n", indent + 6, "", indent + 8, "",
		   count->unready);
	buf_printf(yaml, "%*slongUnregistered: %d\n", indent + 4, "", count->long_unregistered);
	buf_printf(yaml, "%*sunregistered: %d\n", indent + 4, "", count->unregistered);
}

static void write_activity(struct page *page, const struct headcount *count, const char *hindrance)
{
	buf_printf(&page->yaml, "  scaleDown:\n    status: %s\n    candidates: %d\n",
		   count->unneeded ? "CandidatesPresent" : "NoCandidates", count->unneeded);
	write_times(page, 4);
	buf_printf(&page->yaml, "  scaleUp:\n    status: %s\n",
		   str_or(hindrance, count->coming ? "InProgress" : "NoActivity"));
	write_times(page, 4);
}

static void write_group(struct page *page, const struct ctl *ctl, const struct group *group)
{
	bool is_healthy = !group->trouble && !group_is_unhealthy(group, &ctl->settings->policy);
	bool is_backed_off = now_ms() < group->failed_ms + group->backoff_ms;
	struct headcount count = { 0 };

	headcount_group(&count, group);
	buf_puts(&page->yaml, "- name: ");
	buf_json_string(&page->yaml, group->name);
	buf_putc(&page->yaml, '\n');
	write_health(page, 2, is_healthy, &count);
	buf_printf(&page->yaml, "    cloudProviderTarget: %d\n    minSize: %d\n    maxSize: %d\n",
		   group_size(group), group->min, group->max);
	write_activity(page, &count, is_backed_off ? "Backoff" : (is_healthy ? NULL : "Unhealthy"));
	if (!is_backed_off)
		return;
	buf_printf(&page->yaml, "    backoffInfo:\n      errorCode: %s\n      errorMessage: ",
		   err_kind_name(group->failure_kind));
	buf_json_string(&page->yaml, str_or(group->failure, ""));
	buf_putc(&page->yaml, '\n');
}

static char *render(const struct ctl *ctl, int64_t unix_ms)
{
	struct short_text now = date_text(unix_ms);
	struct page page = { .now = now.text };
	struct headcount count = { 0 };
	bool is_healthy = true;

	headcount_all(&count, ctl);
	VEC_EACH(cluster, &ctl->clusters)
		is_healthy &= !(*cluster)->trouble;
	buf_printf(&page.yaml,
		   "time: %.10s %.8s +0000 UTC\nautoscalerStatus: Running\nclusterWide:\n",
		   now.text, now.text + 11);
	write_health(&page, 2, is_healthy, &count);
	write_activity(&page, &count, NULL);
	buf_puts(&page.yaml, "nodeGroups:\n");
	VEC_EACH(fleet, &ctl->fleets)
		write_group(&page, ctl, (*fleet)->group);
	return buf_take(&page.yaml);
}

static struct cluster *cluster_of(const struct ctl *ctl)
{
	return ctl->clusters.items[ctl->settings->status_map.cluster];
}

static void put(struct ctl *ctl, kube_fn *done, bool create)
{
	const struct config_map_name *map = &ctl->settings->status_map;
	char *yaml = render(ctl, wall_ms());

	kube_put_status((struct kube_caller){ cluster_of(ctl)->kube, done, ctl }, map->namespace,
			map->name, yaml, create);
	free(yaml);
}

static void on_created(void *user, const struct kube_reply *reply)
{
	struct ctl *ctl = user;
	struct err err = { 0 };

	if (reply->err) {
		err_set(&err, reply->err->kind, "cannot write the status ConfigMap: %s",
			reply->err->text);
		ctl->status_map_hash = 0;
	}
	ctl_note_problem(&ctl->status_map_error, err.kind ? err.text : NULL, "status", NULL);
}

static void on_replaced(void *user, const struct kube_reply *reply)
{
	if (reply->err && reply->err->kind == ERR_NOT_FOUND)
		put(user, on_created, true);
	else
		on_created(user, reply);
}

void status_map_publish(struct ctl *ctl)
{
	uint64_t hash;
	char *timeless;

	if (!ctl->settings->status_map.name || !cluster_may_act(cluster_of(ctl)))
		return;
	timeless = render(ctl, 0);
	hash = str_stable_hash(1, timeless);
	free(timeless);
	if (!ctl_is_time(ctl,
			 ctl->status_map_written_ms +
				 (hash == ctl->status_map_hash ? HEARTBEAT_MS : SHORTEST_GAP_MS)))
		return;
	ctl->status_map_hash = hash;
	ctl->status_map_written_ms = now_ms();
	put(ctl, on_replaced, false);
}

void status_map_stop(struct ctl *ctl)
{
	if (cluster_of(ctl)->kube)
		kube_cancel(cluster_of(ctl)->kube, ctl);
	xstrset(&ctl->status_map_error, NULL);
}
