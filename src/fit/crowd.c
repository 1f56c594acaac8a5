/* The rules between pods: affinity, anti-affinity in both directions, and spread. */
#include <string.h>

#include "base/str.h"
#include "fit/census.h"

struct census_list {
	struct census **items;
	size_t count, room;
};

/* What the censuses have to do with pods of one namespace, labels and rules. */
struct profile {
	const struct pod *pod;
	struct census_list counted_in;
	size_t censuses_seen;
	struct census_list own; /* for its own terms and constraints */
	bool has_own;
	struct census_list shunned_by;
	size_t holders_seen;
};

static uint32_t hash_holder(const void *item)
{
	const struct pod *pod = item;
	const void *parts[] = { pod->rules, pod->namespace };

	return (uint32_t)str_hash(parts, sizeof(parts));
}

static bool same_holder(const void *item, const void *key)
{
	const struct pod *a = item;
	const struct pod *b = key;

	return a->rules == b->rules && a->namespace == b->namespace;
}

static uint32_t hash_profile(const void *item)
{
	const struct pod *pod = ((const struct profile *)item)->pod;
	const void *parts[] = { pod->rules, pod->namespace, pod->labels };

	return (uint32_t)str_hash(parts, sizeof(parts));
}

static bool is_profile_of(const void *item, const void *key)
{
	const struct pod *known = ((const struct profile *)item)->pod;

	return same_holder(known, key) && known->labels == ((const struct pod *)key)->labels;
}

static struct profile *profile_of(struct trial *trial, const struct pod *pod)
{
	struct crowd *crowd = trial->crowd;
	struct profile wanted = { .pod = pod };
	struct profile *profile = crowd->last_profile;

	if (!profile || !is_profile_of(profile, pod))
		profile = table_find(&crowd->profiles, hash_profile(&wanted), is_profile_of, pod);
	if (!profile) {
		profile = ARENA_NEW(&trial->arena, struct profile);
		*profile = wanted;
		table_add(&crowd->profiles, profile, hash_profile);
	}
	crowd->last_profile = profile;
	return profile;
}

static void note_holder(struct crowd *crowd, const struct pod *pod)
{
	if (pod->rules->anti_affinity.count &&
	    !table_find(&crowd->holder_set, hash_holder(pod), same_holder, pod)) {
		table_add(&crowd->holder_set, (void *)pod, hash_holder);
		*VEC_ADD(&crowd->holders) = pod;
	}
}

/* Most plans never ask whether a pod fits, so nothing is gathered until one does. */
static struct crowd *crowd_of(struct trial *trial)
{
	if (!trial->crowd) {
		trial->crowd = ARENA_NEW(&trial->arena, struct crowd);
		VEC_EACH(slot, &trial->slots) {
			TENANTS_EACH(tenant, *slot)
				note_holder(trial->crowd, tenant.pod);
		}
	}
	return trial->crowd;
}

void crowd_count_pod(struct trial *trial, const struct slot *slot, const struct pod *pod,
		     int change)
{
	struct crowd *crowd = trial->crowd;
	struct profile *profile;

	if (!crowd)
		return;
	if (change > 0)
		note_holder(crowd, pod);
	if (!crowd->censuses.count || !slot_has_pods(slot))
		return;
	profile = profile_of(trial, pod);
	while (profile->censuses_seen < crowd->censuses.count) {
		struct census *census = crowd->censuses.items[profile->censuses_seen++];

		trial->work++;
		if (census_includes(trial, census, pod))
			*VEC_ADD_IN(&trial->arena, &profile->counted_in) = census;
	}
	VEC_EACH(census, &profile->counted_in) {
		census_catch_up(trial, *census);
		census_count_pod(*census, slot, pod, change);
	}
}

static void count_node(const struct crowd *crowd, const struct slot *slot, int change)
{
	VEC_EACH(census, &crowd->spreads)
		census_count_node(*census, slot, change);
}

void crowd_count_slot(struct trial *trial, const struct slot *slot, int change)
{
	if (!trial->crowd)
		return;
	trial->work += trial->crowd->spreads.count / 2;
	/* Counting a pod may make a census catch up, so a node comes first and leaves last. */
	if (change > 0)
		count_node(trial->crowd, slot, change);
	TENANTS_EACH(tenant, slot)
		crowd_count_pod(trial, slot, tenant.pod, change);
	if (change < 0)
		count_node(trial->crowd, slot, change);
}

void crowd_forget_slot(struct trial *trial, const struct slot *slot)
{
	if (trial->crowd)
		censuses_forget_slot(trial->crowd, slot);
}

static void add_census(struct trial *trial, struct census_list *list, struct census wanted)
{
	struct census *census = census_for(trial, wanted);

	*VEC_ADD_IN(&trial->arena, list) = census;
}

static bool has_own_rules(const struct pod *pod)
{
	return fit_depends_on_others(pod) || pod->rules->anti_affinity.count;
}

/* NULL if no rule between pods can concern this one. */
static struct profile *current_profile(struct trial *trial, const struct pod *pod)
{
	struct crowd *crowd = crowd_of(trial);
	struct profile *profile;

	if (!crowd->holders.count && !has_own_rules(pod))
		return NULL;
	profile = profile_of(trial, pod);
	if (!profile->has_own) {
		VEC_EACH(term, &pod->rules->affinity)
			add_census(trial, &profile->own,
				   (struct census){ CENSUS_FRIENDS, pod, term });
		VEC_EACH(term, &pod->rules->anti_affinity)
			add_census(trial, &profile->own, (struct census){ CENSUS_FOES, pod, term });
		VEC_EACH(spread, &pod->rules->spreads)
			add_census(trial, &profile->own,
				   (struct census){ CENSUS_SPREAD, pod, .spread = spread });
		profile->has_own = true;
	}
	while (profile->holders_seen < crowd->holders.count) {
		const struct pod *holder = crowd->holders.items[profile->holders_seen++];

		trial->work++;
		VEC_EACH(term, &holder->rules->anti_affinity) {
			if (term_selects(trial, term, holder, pod))
				add_census(trial, &profile->shunned_by,
					   (struct census){ CENSUS_HOLDERS, holder, term });
		}
	}
	return profile;
}

void fit_expect(struct trial *trial, const struct pod *pod)
{
	note_holder(crowd_of(trial), pod);
	current_profile(trial, pod);
}

/* The first pod of a set that wants to stay together may go anywhere. */
static bool is_first_of_its_kind(const struct trial *trial, const struct profile *profile)
{
	VEC_EACH(census, &profile->own) {
		if ((*census)->kind == CENSUS_FRIENDS &&
		    ((*census)->total || !census_includes(trial, *census, profile->pod)))
			return false;
	}
	return true;
}

static bool own_rule_holds(const struct trial *trial, const struct profile *profile,
			   struct census *census, const struct slot *slot, struct buf *why)
{
	const struct spread *spread = census->spread;
	const char *key = spread ? spread->topology_key : census->term->topology_key;
	int near = census_pods_near(census, slot);
	int least;

	if (census->kind == CENSUS_FOES)
		return near <= 0 ||
		       fit_refuse(why, "its anti-affinity finds a pod in the same %s", key);
	if (near < 0)
		return fit_refuse(why, "needs a node with the label %s", key);
	if (!spread)
		return near > 0 || is_first_of_its_kind(trial, profile) ||
		       fit_refuse(why, "its affinity finds no pod in the same %s", key);
	least = census_least(census);
	if (near + spread_selects(spread, profile->pod, profile->pod) - least <= spread->max_skew)
		return true;
	return fit_refuse(why, "its spread over %s allows a skew of %d: %d here, %d at the fewest",
			  key, spread->max_skew, near, least);
}

bool crowd_admits(struct trial *trial, const struct pod *pod, const struct slot *slot,
		  struct buf *why)
{
	const struct profile *profile = current_profile(trial, pod);

	if (!profile)
		return true;
	VEC_EACH(census, &profile->own) {
		census_catch_up(trial, *census);
		if (!own_rule_holds(trial, profile, *census, slot, why))
			return false;
	}
	VEC_EACH(census, &profile->shunned_by) {
		const struct pod *holder = (*census)->owner;

		if (census_pods_near(*census, slot) > 0)
			return fit_refuse(why, "pods like %s/%s refuse it in the same %s",
					  holder->namespace, holder->name,
					  (*census)->term->topology_key);
	}
	return true;
}

static bool same_list(const struct census_list *a, const struct census_list *b)
{
	return a->count == b->count &&
	       (!a->count || memcmp(a->items, b->items, a->count * sizeof(void *)) == 0);
}

bool crowd_treats_alike(struct trial *trial, const struct pod *a, const struct pod *b)
{
	const struct profile *first = current_profile(trial, a);
	const struct profile *second = current_profile(trial, b);

	if (!first || !second)
		return true;
	VEC_EACH(census, &first->own) {
		if (census_includes(trial, *census, a) != census_includes(trial, *census, b))
			return false;
	}
	return same_list(&first->own, &second->own) &&
	       same_list(&first->shunned_by, &second->shunned_by);
}

void crowd_free(struct trial *trial)
{
	if (!trial->crowd)
		return;
	censuses_free(trial->crowd);
	VEC_FREE(&trial->crowd->holders);
	table_free(&trial->crowd->holder_set);
	table_free(&trial->crowd->profiles);
}
