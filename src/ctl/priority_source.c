/* Keeping the priorities current. A bad edit keeps the last good list: it may be all that keeps
 * work off the cloud. */
#include <string.h>

#include "ctl/ctl.h"
#include "kube/writes.h"
#include "sys/file.h"

#define LOOK_AT_FILE_MS SECOND_MS
#define LOOK_AT_MAP_MS (10 * SECOND_MS)
#define MAX_FILE_BYTES MIB

static void use_text(struct ctl *ctl, const char *text, const char *origin,
		     const struct err *failure)
{
	struct priority_source *source = &ctl->priorities;
	struct err err = { 0 };

	if (failure)
		err = *failure;
	else if (priorities_parse(&source->rules, text, strlen(text), &err) < 0)
		err_wrap(&err, "%s", origin);
	else
		xstrset(&source->text, text);
	if (err.kind && source->text)
		err_set(&err, err.kind, "%s; keeping the last good list", err.text);
	if (!err.kind && source->answered)
		log_info("priorities: read again from %s", origin);
	ctl_note_problem(&source->error, err.kind ? err.text : NULL, "priorities", NULL);
	source->answered = true;
	ctl_tick_in(ctl, 0);
}

static void look_at_file(void *user)
{
	struct ctl *ctl = user;
	const char *path = ctl->settings->priority_file;
	uint64_t stamp = file_stamp(path);
	struct buf text = { 0 };
	struct err err;

	if (stamp != ctl->priorities.stamp || !ctl->priorities.answered) {
		bool failed = file_read_text(path, MAX_FILE_BYTES, &text, &err) < 0;

		ctl->priorities.stamp = stamp;
		use_text(ctl, buf_text(&text), path, failed ? &err : NULL);
	}
	buf_free(&text);
	timer_start(&ctl->priorities.timer, LOOK_AT_FILE_MS, look_at_file, ctl);
}

static void look_at_map(void *user);

static void on_map(void *user, const struct kube_reply *reply)
{
	struct priority_source *source = user;
	struct ctl *ctl = source->ctl;
	const char *text = str_or(json_string(reply->body, "data.priorities"), "");
	uint64_t stamp = str_stable_hash(1, reply->err ? reply->err->text : text);

	if (stamp != source->stamp || !source->answered)
		use_text(ctl, text, ctl->settings->priority_map.name, reply->err);
	source->stamp = stamp;
	timer_start(&source->timer, MIN(LOOK_AT_MAP_MS, ctl->settings->watch_period_ms),
		    look_at_map, ctl);
}

static struct kube *kube_of(const struct ctl *ctl)
{
	return ctl->clusters.items[ctl->settings->priority_map.cluster]->kube;
}

static void look_at_map(void *user)
{
	struct ctl *ctl = user;
	const struct config_map_name *map = &ctl->settings->priority_map;
	struct arena arena = { 0 };

	kube_get((struct kube_caller){ kube_of(ctl), on_map, &ctl->priorities },
		 kube_config_map_path(&arena, map->namespace, map->name));
	arena_free(&arena);
}

void priorities_start(struct ctl *ctl)
{
	ctl->priorities.ctl = ctl;
	ctl->priorities.answered = false;
	if (ctl->settings->priority_file) {
		look_at_file(ctl);
	} else if (ctl->settings->priority_map.name && kube_of(ctl)) {
		look_at_map(ctl);
	} else {
		priorities_free(&ctl->priorities.rules);
		xstrset(&ctl->priorities.text, NULL);
		xstrset(&ctl->priorities.error, NULL);
		ctl->priorities.answered = true;
	}
}

void priorities_stop(struct ctl *ctl)
{
	timer_stop(&ctl->priorities.timer);
	if (kube_of(ctl))
		kube_cancel(kube_of(ctl), &ctl->priorities);
}

/*
 * The list overrides a group's own number. A group with neither is at 0; or, once there is a list,
 * below all that it names, as in cluster-autoscaler.
 */
void priorities_apply(struct ctl *ctl)
{
	const struct priorities *rules = &ctl->priorities.rules;

	VEC_EACH(fleet, &ctl->fleets) {
		struct group *group = (*fleet)->group;

		group->priority = NO_PRIORITY;
		priorities_match(rules, group->name, &group->priority);
		if (!str_eq(group->pool, group->name) && !group->family)
			priorities_match(rules, group->pool, &group->priority);
		if (group->priority == NO_PRIORITY)
			group->priority = group->configured_priority;
		if (group->priority == NO_PRIORITY && !rules->count)
			group->priority = 0;
	}
}
