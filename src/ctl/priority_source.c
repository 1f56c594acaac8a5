#include "ctl/priority_source.h"

#include <string.h>

#include "base/str.h"
#include "base/units.h"
#include "fleet/cluster.h"
#include "sys/file.h"

#define LOOK_AT_FILE_MS SECOND_MS
#define LOOK_AT_MAP_MS (10 * SECOND_MS)
#define MAX_FILE_BYTES MIB

static void use_text(struct priority_source *source, const char *text, const char *origin,
		     const struct err *failure)
{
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
	note_problem(&source->fleet->errors[ERROR_PRIORITIES], err.kind ? err.text : NULL,
		     "priorities", NULL);
	source->answered = true;
	tick_soon(&source->fleet->ticker);
}

static void look_at_file(void *user)
{
	struct priority_source *source = user;
	const char *path = source->fleet->settings->priority_file;
	uint64_t stamp = file_stamp(path);
	struct buf text = { 0 };
	struct err err;

	if (stamp != source->stamp || !source->answered) {
		bool failed = file_read_text(path, MAX_FILE_BYTES, &text, &err) < 0;

		source->stamp = stamp;
		use_text(source, buf_text(&text), path, failed ? &err : NULL);
	}
	buf_free(&text);
	timer_start(&source->timer, LOOK_AT_FILE_MS, look_at_file, source);
}

static void look_at_map(void *user);

static void on_map(void *user, const struct kube_reply *reply)
{
	struct priority_source *source = user;
	const char *text = str_or(json_string(reply->body, "data.priorities"), "");
	uint64_t stamp = str_stable_hash(1, reply->err ? reply->err->text : text);

	if (stamp != source->stamp || !source->answered)
		use_text(source, text, source->fleet->settings->priority_map.name, reply->err);
	source->stamp = stamp;
	timer_start(&source->timer, MIN(LOOK_AT_MAP_MS, source->fleet->settings->watch_period_ms),
		    look_at_map, source);
}

static struct kube *kube_of(const struct priority_source *source)
{
	return source->fleet->clusters.items[source->fleet->settings->priority_map.cluster]->kube;
}

static void look_at_map(void *user)
{
	struct priority_source *source = user;
	const struct config_map_name *map = &source->fleet->settings->priority_map;
	struct arena arena = { 0 };

	kube_get((struct kube_caller){ kube_of(source), on_map, source },
		 kube_config_map_path(&arena, map->namespace, map->name));
	arena_free(&arena);
}

void priorities_start(struct priority_source *source)
{
	source->answered = false;
	if (source->fleet->settings->priority_file) {
		look_at_file(source);
	} else if (source->fleet->settings->priority_map.name && kube_of(source)) {
		look_at_map(source);
	} else {
		priorities_free(&source->rules);
		xstrset(&source->text, NULL);
		xstrset(&source->fleet->errors[ERROR_PRIORITIES], NULL);
		source->answered = true;
	}
}

void priorities_stop(struct priority_source *source)
{
	timer_stop(&source->timer);
	if (kube_of(source))
		kube_cancel(kube_of(source), source);
}

/*
 * The list overrides a group's own number. A group with neither is at 0; or, once there is a list,
 * below all that it names, as in cluster-autoscaler.
 */
void priorities_apply(struct priority_source *source)
{
	const struct priorities *rules = &source->rules;

	VEC_EACH(each, &source->fleet->groups) {
		struct group *group = *each;

		group->priority = NO_PRIORITY;
		if (group->settings->is_orphan)
			continue;
		priorities_match(rules, group->name, &group->priority);
		if (!str_eq(group->settings->pool, group->name) && !group->settings->family)
			priorities_match(rules, group->settings->pool, &group->priority);
		if (group->priority == NO_PRIORITY)
			group->priority = group->settings->priority;
		if (group->priority == NO_PRIORITY && !rules->count)
			group->priority = 0;
	}
}
