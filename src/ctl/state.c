/* What must survive a restart, as one JSON file. docs/formats.md describes it. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "ctl/ctl.h"
#include "sys/file.h"

#define STATE_VERSION 1
#define MAX_STATE_BYTES (64 * MIB)
/* The running total changes all the time, and a flash disk should not. */
#define SAVE_SPENDING_EVERY_MS (15 * MINUTE_MS)
#define OLD_ORDER_SETTLES 5
#define LONGEST_WAIT_MS (30 * DAY_MS)

enum field_type { TEXT, FLAG, NUMBER, SPAN, PAST, FUTURE };

struct field {
	const char *key;
	enum field_type type;
	size_t offset;
};

#define FIELD(key, type, member) { key, type, offsetof(struct machine, member) }
static const struct field machine_fields[] = {
	FIELD("id", TEXT, id),
	FIELD("name", TEXT, name),
	FIELD("provider_id", TEXT, provider_id),
	FIELD("node", TEXT, node_name),
	FIELD("set", TEXT, set),
	FIELD("trouble", TEXT, trouble),
	FIELD("since", PAST, since_ms),
	FIELD("born", PAST, born_ms),
	FIELD("usable_since", PAST, usable_ms),
	FIELD("unneeded_since", PAST, unneeded_ms),
	FIELD("unready_since", PAST, unready_ms),
	FIELD("left_alone_until", FUTURE, left_alone_until_ms),
	FIELD("ours", FLAG, ours),
	FIELD("for_burst", FLAG, for_burst),
	FIELD("defective", FLAG, defective),
	{ 0 },
};
#undef FIELD

#define FIELD(key, type, member) { key, type, offsetof(struct errand, member) }
static const struct field errand_fields[] = {
	FIELD("sent", FLAG, sent),
	FIELD("unsure", FLAG, unsure),
	FIELD("removed_by_us", FLAG, removed_by_us),
	FIELD("tries", NUMBER, tries),
	FIELD("old_boot_id", TEXT, old_boot_id),
	{ 0 },
};
#undef FIELD

#define FIELD(key, type, member) { key, type, offsetof(struct group, member) }
static const struct field group_fields[] = {
	FIELD("added", PAST, added_ms),
	FIELD("removed", PAST, removed_ms),
	FIELD("removal_failed", PAST, removal_failed_ms),
	FIELD("failed", PAST, failed_ms),
	FIELD("backoff_ms", SPAN, backoff_ms),
	FIELD("failure", TEXT, failure),
	{ 0 },
};
#undef FIELD

#define FIELD(key, type, member) { key, type, offsetof(struct fleet, member) }
static const struct field fleet_fields[] = {
	FIELD("order_is_open", FLAG, is_unsure),    FIELD("order_from", NUMBER, unsure_from),
	FIELD("least_count", NUMBER, least_target), FIELD("settles_at", FUTURE, settles_at_ms),
	FIELD("hold_until", FUTURE, hold_until_ms), { 0 },
};
#undef FIELD

static void write_fields(const struct ctl *ctl, struct json_writer *w, const void *from,
			 const struct field *field)
{
	for (; field->key; field++) {
		const void *value = (const char *)from + field->offset;

		if (field->type == TEXT)
			jw_optional(w, field->key, *(char *const *)value);
		else if (field->type == FLAG && *(const bool *)value)
			jw_bool(w, field->key, true);
		else if (field->type == NUMBER && *(const int *)value)
			jw_int(w, field->key, *(const int *)value);
		else if (field->type >= SPAN && *(const int64_t *)value)
			jw_int(w, field->key,
			       *(const int64_t *)value +
				       (field->type == SPAN ? 0 : ctl->clock_offset_ms));
	}
}

/* The clock may have been set since, so a time is kept on its own side of now. */
static int64_t read_time(const struct ctl *ctl, enum field_type type, int64_t value)
{
	if (value <= 0 || type == SPAN)
		return MAX(MIN(value, LONGEST_WAIT_MS), 0);
	value = MIN(value, wall_ms() + LONGEST_WAIT_MS) - ctl->clock_offset_ms;
	return MIN(MAX(value, 1),
		   now_ms() + (type == PAST ? 0 : ctl->settings->policy.max_backoff_ms));
}

static void read_fields(const struct ctl *ctl, const struct json *saved, void *into,
			const struct field *field)
{
	for (; field->key; field++) {
		void *value = (char *)into + field->offset;
		int64_t number = json_int(saved, field->key, 0);

		if (field->type == TEXT)
			xstrset(value, json_string(saved, field->key));
		else if (field->type == FLAG)
			*(bool *)value = json_bool(saved, field->key, false);
		else if (field->type == NUMBER)
			*(int *)value = (int)MAX(MIN(number, 1000000), 0);
		else
			*(int64_t *)value = read_time(ctl, field->type, number);
	}
}

static void write_machine(const struct ctl *ctl, struct json_writer *w,
			  const struct machine *machine)
{
	jw_object(w, NULL);
	jw_string(w, "state", machine_state_names[machine->state]);
	if (machine->state == MACHINE_DRAINING || machine->state == MACHINE_REMOVING)
		jw_string(w, "reason", removal_reason_names[machine->reason]);
	write_fields(ctl, w, machine, machine_fields);
	write_fields(ctl, w, machine->errand, errand_fields);
	if (!shape_empty(&machine->learned))
		shape_write(w, "learned", &machine->learned);
	jw_object_end(w);
}

/* If any of this changes, the name stands for another group, and what was saved is not its. */
static const char *identity_of(const struct fleet *fleet, struct arena *arena)
{
	return arena_printf(arena, "%s %s %d", fleet->provider->type->name, fleet->group->pool,
			    fleet->group->style);
}

static void write_group(const struct ctl *ctl, struct json_writer *w, const struct fleet *fleet)
{
	const struct group *group = fleet->group;
	struct arena arena = { 0 };

	jw_object(w, group->name);
	jw_string(w, "identity", identity_of(fleet, &arena));
	if (fleet->settings->subject.is_discovered) {
		jw_string(w, "discovered_by", fleet->provider->name);
		jw_int(w, "min", group->min);
		jw_int(w, "max", group->max);
	}
	jw_bool(w, "known", group->known);
	write_fields(ctl, w, group, group_fields);
	write_fields(ctl, w, fleet, fleet_fields);
	if (group->failure)
		jw_string(w, "failure_kind", err_kind_name(group->failure_kind));
	shape_write(w, "described", &group->described);
	shape_write(w, "learned", &group->learned);
	jw_printf(w, "learned_for", "%" PRIx64, group->learned_for);
	jw_array(w, "machines");
	VEC_EACH(machine, &group->machines)
		write_machine(ctl, w, *machine);
	jw_array_end(w);
	jw_object_end(w);
	arena_free(&arena);
}

/* Returns the length of the part that is worth a write of its own. */
static size_t write_all(const struct ctl *ctl, struct json_writer *w)
{
	size_t length;

	jw_object(w, NULL);
	jw_int(w, "version", STATE_VERSION);
	jw_optional(w, "priorities", ctl->priorities.text);
	jw_object(w, "groups");
	VEC_EACH(fleet, &ctl->fleets)
		write_group(ctl, w, *fleet);
	jw_object_end(w);
	length = w->out.length;
	jw_string(w, "spent", money_text(ctl->spent).text);
	jw_int(w, "spent_since", ctl->spent_since_unix_ms);
	jw_object_end(w);
	buf_putc(&w->out, '\n');
	return length;
}

void state_write(const struct ctl *ctl, struct json_writer *w)
{
	write_all(ctl, w);
}

static int index_among(const char *name, const char *const *names)
{
	struct err ignored;

	return conf_choice(str_or(name, ""), names, &ignored);
}

static struct machine *find_or_add(struct fleet *fleet, const struct json *saved,
				   enum machine_state state)
{
	bool has_key =
		json_string(saved, fleet->group->style == GROUP_POOL ? "id" : "name") != NULL;
	bool is_place = fleet->group->style == GROUP_POOL &&
			(state == MACHINE_ORDERED || state == MACHINE_FAILED);

	if (fleet->group->style != GROUP_INVENTORY)
		return has_key || is_place ? machine_new(fleet, state) : NULL;
	VEC_EACH(machine, &fleet->group->machines) {
		if (json_is(saved, "name", (*machine)->name))
			return state == MACHINE_GONE ? NULL : *machine;
	}
	return NULL;
}

static void read_machine(struct fleet *fleet, const struct json *saved)
{
	int state = index_among(json_string(saved, "state"), machine_state_names);
	int reason = index_among(json_string(saved, "reason"), removal_reason_names);
	struct machine *machine;
	struct errand *errand;

	/* An order that had not left is made again if it is still wanted. */
	if (state == MACHINE_ORDERED && !json_bool(saved, "sent", false) &&
	    !json_int(saved, "tries", 0))
		state = fleet->group->style == GROUP_INVENTORY ? MACHINE_UNKNOWN : -1;
	machine = state < 0 ? NULL : find_or_add(fleet, saved, (enum machine_state)state);
	if (!machine)
		return;
	errand = machine->errand;
	machine->state = (enum machine_state)state;
	machine->reason = (enum removal_reason)MAX(reason, 0);
	read_fields(fleet->ctl, saved, machine, machine_fields);
	read_fields(fleet->ctl, saved, errand, errand_fields);
	shape_read(&machine->learned, json_get(saved, "learned"));
	errand->changed_ms = now_ms();
	/* Whatever was being sent may or may not have arrived. */
	if (state == MACHINE_ORDERED && fleet->group->style != GROUP_POOL &&
	    now_ms() - machine->since_ms > OLD_ORDER_SETTLES * fleet->provider->settle_ms) {
		/* By now the list tells, and the pods that it was for may be gone. */
		if (machine->id || fleet->group->style == GROUP_INVENTORY)
			machine->state = MACHINE_UNKNOWN;
		else
			machine_drop(machine);
	} else if (state == MACHINE_ORDERED && fleet->group->style != GROUP_POOL) {
		errand->unsure = true;
		errand->sent = false;
	} else if (state == MACHINE_REMOVING && !errand->sent) {
		machine->state = machine->usable_ms ? MACHINE_DRAINING : MACHINE_FAILED;
	} else if (state == MACHINE_REMOVING) {
		errand->unsure = true;
	}
}

static struct fleet *find_fleet(struct ctl *ctl, const struct json *saved)
{
	struct discovered found = { json_key(saved), (int)json_int(saved, "min", 0),
				    (int)json_int(saved, "max", 0) };

	VEC_EACH(fleet, &ctl->fleets) {
		if (str_eq((*fleet)->group->name, found.name))
			return *fleet;
	}
	VEC_EACH(provider, &ctl->config->providers) {
		if (found.name && json_is(saved, "discovered_by", (*provider)->name))
			return discovery_adopt(ctl, *provider, &found);
	}
	return NULL;
}

static void read_group(struct fleet *fleet, const struct json *saved)
{
	struct group *group = fleet->group;

	read_fields(fleet->ctl, saved, group, group_fields);
	read_fields(fleet->ctl, saved, fleet, fleet_fields);
	for (enum err_kind kind = ERR_NONE; kind <= ERR_INVALID; kind++) {
		if (json_is(saved, "failure_kind", err_kind_name(kind)))
			group->failure_kind = kind;
	}
	group->known = json_bool(saved, "known", false);
	shape_read(&group->described, json_get(saved, "described"));
	shape_read(&group->learned, json_get(saved, "learned"));
	group->learned_for = strtoull(str_or(json_string(saved, "learned_for"), ""), NULL, 16);
	JSON_EACH(machine, json_get(saved, "machines"))
		read_machine(fleet, machine);
	if (now_ms() - fleet->settles_at_ms > OLD_ORDER_SETTLES * fleet->provider->settle_ms)
		fleet->is_unsure = false;
	if (fleet->is_unsure)
		fleet->hold_until_ms = fleet->settles_at_ms = now_ms() + fleet->provider->settle_ms;
}

int state_read(struct ctl *ctl, const struct json *state, struct err *err)
{
	const char *priorities = json_string(state, "priorities");
	struct arena arena = { 0 };

	if (json_int(state, "version", 0) != STATE_VERSION ||
	    json_type(json_get(state, "groups")) != JSON_OBJECT)
		return err_set(err, ERR_INVALID, "it is not state of version %d", STATE_VERSION);
	JSON_EACH(saved, json_get(state, "groups")) {
		struct fleet *fleet = find_fleet(ctl, saved);

		if (fleet && json_is(saved, "identity", identity_of(fleet, &arena)))
			read_group(fleet, saved);
	}
	arena_free(&arena);
	if (!money_parse(str_or(json_string(state, "spent"), ""), &ctl->spent))
		ctl->spent = 0;
	ctl->spent_since_unix_ms = json_int(state, "spent_since", ctl->spent_since_unix_ms);
	if (priorities &&
	    priorities_parse(&ctl->priorities.rules, priorities, strlen(priorities), err) == 0)
		xstrset(&ctl->priorities.text, priorities);
	return 0;
}

static const char *state_path(const struct ctl *ctl, struct arena *arena)
{
	return arena_printf(arena, "%s/state.json", ctl->settings->state_dir);
}

void state_load(struct ctl *ctl)
{
	struct arena arena = { 0 };
	const char *path = ctl->settings->state_dir ? state_path(ctl, &arena) : NULL;
	const struct json *state;
	struct buf text = { 0 };
	struct err err = { 0 };

	if (path && file_read(path, MAX_STATE_BYTES, &text, &err) == 0 &&
	    (state = json_parse(&arena, buf_text(&text), text.length, &err)) &&
	    state_read(ctl, state, &err) == 0)
		err.kind = ERR_NONE;
	ctl->lost_state = err.kind == ERR_INVALID;
	if (err.kind == ERR_INVALID && ctl->mode == MODE_RUN) {
		log_warning(
			"%s: %s; setting it aside as state.json.bad, and starting from what the "
			"cluster and the providers say",
			path, err.text);
		file_rename(path, arena_printf(&arena, "%s.bad", path), &err);
	} else if (err.kind && err.kind != ERR_NOT_FOUND) {
		log_warning("saved state is not used, so timers and backoff are unknown: %s",
			    err.text);
	}
	buf_free(&text);
	arena_free(&arena);
}

void state_save(struct ctl *ctl)
{
	struct json_writer w = { 0 };
	struct arena arena = { 0 };
	bool leads_any = false;
	struct err err = { 0 };
	uint64_t hash;
	size_t length;

	VEC_EACH(cluster, &ctl->clusters)
		leads_any |= (*cluster)->leads;
	if (ctl->mode != MODE_RUN || !leads_any || !ctl->settings->state_dir)
		return;
	length = write_all(ctl, &w);
	hash = str_hash(w.out.data, length);
	if (hash != ctl->state_hash || ctl->is_stopping ||
	    (ctl->rate && now_ms() - ctl->saved_ms > SAVE_SPENDING_EVERY_MS)) {
		if (file_replace(state_path(ctl, &arena), w.out.data, w.out.length,
				 FILE_DURABLE | FILE_PRIVATE, &err) < 0)
			err_set(&err, err.kind,
				"%s; going on, but a restart will forget timers and backoff",
				err.text);
		ctl_note_problem(&ctl->state_error, err.kind ? err.text : NULL, "state", NULL);
		ctl->state_hash = err.kind ? 0 : hash;
		ctl->saved_ms = now_ms();
	}
	buf_free(&w.out);
	arena_free(&arena);
}
