#include "fit/census.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/str.h"

#define INDEX_BUCKETS 4096

enum { NO_DOMAIN = -1, NOT_LOOKED_UP = 0 };

/* Numbers the values of one node label, from 1. */
struct topology {
	const char *key;
	struct map numbers;
	VEC(int) of_slot;
	VEC(int) of_new_name; /* by slot index too: each imagined node is its own host */
	int count;
};

struct indexed {
	const struct pod *pod;
	uint32_t slot;
	uint32_t next; /* in its bucket, counted from 1 */
};

/* The real pods, by their value for one label; or with no key, by their anti-affinity. */
struct label_index {
	const char *key;
	size_t slot_count; /* slots added since then are not in it */
	uint32_t first[INDEX_BUCKETS];
	VEC(struct indexed) entries;
};

static struct topology *topology_for(struct trial *trial, const char *key)
{
	struct topology *topology;

	VEC_EACH(known, &trial->crowd->topologies) {
		if (str_eq((*known)->key, key))
			return *known;
	}
	topology = ARENA_NEW(&trial->arena, struct topology);
	topology->key = key;
	*VEC_ADD(&trial->crowd->topologies) = topology;
	return topology;
}

static int look_up_domain(struct topology *topology, const struct slot *slot)
{
	const char *value = slot_label(slot, topology->key);
	int *number;

	if (!value)
		return NO_DOMAIN;
	if (!slot->name && str_eq(topology->key, LABEL_HOSTNAME)) {
		while (topology->of_new_name.count <= slot->index)
			(void)VEC_ADD(&topology->of_new_name);
		number = &topology->of_new_name.items[slot->index];
	} else if (!(number = map_get(&topology->numbers, value))) {
		number = xcalloc(1, sizeof(*number));
		map_put(&topology->numbers, value, number);
	}
	if (!*number)
		*number = ++topology->count;
	return *number;
}

static struct domain *domain_of(struct census *census, const struct slot *slot)
{
	struct topology *topology = census->topology;
	int *number;

	while (topology->of_slot.count <= slot->index)
		(void)VEC_ADD(&topology->of_slot);
	number = &topology->of_slot.items[slot->index];
	if (*number == NOT_LOOKED_UP)
		*number = look_up_domain(topology, slot);
	if (*number == NO_DOMAIN)
		return NULL;
	while (census->domains.count <= (size_t)*number)
		(void)VEC_ADD(&census->domains);
	return &census->domains.items[*number];
}

bool term_selects(const struct trial *trial, const struct pod_term *term, const struct pod *owner,
		  const struct pod *pod)
{
	const struct record *namespace;

	if (!term->namespaces.count && term->namespace_labels.absent)
		return pod->namespace == owner->namespace &&
		       selector_matches(&term->pods, pod->labels);
	if (!selector_matches(&term->pods, pod->labels))
		return false;
	namespace = snapshot_record(trial->snapshot, KIND_NAMESPACE, pod->namespace);
	return strings_have(&term->namespaces, pod->namespace) ||
	       selector_matches(&term->namespace_labels, namespace ? namespace->labels : NULL);
}

bool spread_selects(const struct spread *spread, const struct pod *owner, const struct pod *pod)
{
	if (pod->namespace != owner->namespace || !selector_matches(&spread->pods, pod->labels))
		return false;
	VEC_EACH(key, &spread->match_label_keys) {
		const char *value = labels_get(owner->labels, *key);

		if (value && !str_eq(value, labels_get(pod->labels, *key)))
			return false;
	}
	return true;
}

/* The scheduler counts no pod for a selector that has no requirement. */
static bool spread_is_blind(const struct spread *spread, const struct pod *owner)
{
	VEC_EACH(key, &spread->match_label_keys) {
		if (labels_get(owner->labels, *key))
			return false;
	}
	return !spread->pods.all.count;
}

bool census_includes(const struct trial *trial, const struct census *census, const struct pod *pod)
{
	const struct pod *owner = census->owner;

	if (census->spread)
		return spread_selects(census->spread, owner, pod) &&
		       !spread_is_blind(census->spread, owner);
	if (census->kind == CENSUS_FOES)
		return term_selects(trial, census->term, owner, pod);
	if (census->kind == CENSUS_HOLDERS)
		return pod->rules == owner->rules && pod->namespace == owner->namespace;
	VEC_EACH(term, &owner->rules->affinity) {
		if (!term_selects(trial, term, owner, pod))
			return false;
	}
	return true;
}

static bool spread_counts_node(const struct census *census, const struct slot *slot)
{
	static const struct taint ours = { TAINT_REMOVING, "", "NoSchedule" };
	const struct rules *rules = census->owner->rules;

	if (slot->state == SLOT_GONE)
		return false;
	VEC_EACH(spread, &rules->spreads) {
		if (spread != census->spread && !slot_label(slot, spread->topology_key))
			return false;
	}
	if (census->spread->honours_affinity && !slot_is_selected(slot, rules, NULL))
		return false;
	if (!census->spread->honours_taints)
		return true;
	if (slot->state == SLOT_EMPTIED && !taint_tolerated(&ours, &rules->tolerations))
		return false;
	return slot_is_tolerable(slot, rules, NULL);
}

void census_count_node(struct census *census, const struct slot *slot, int change)
{
	struct domain *domain =
		slot->index < census->counts_slot.count ? domain_of(census, slot) : NULL;

	if (!domain)
		return;
	if (change > 0)
		census->counts_slot.items[slot->index] = spread_counts_node(census, slot);
	if (census->counts_slot.items[slot->index]) {
		domain->nodes += change;
		census->least_is_stale = true;
	}
}

void census_catch_up(struct trial *trial, struct census *census)
{
	while (census->spread && census->counts_slot.count < trial->slots.count) {
		const struct slot *slot = trial->slots.items[census->counts_slot.count];

		(void)VEC_ADD(&census->counts_slot);
		census_count_node(census, slot, 1);
		trial->work += 4;
	}
}

void census_count_pod(struct census *census, const struct slot *slot, const struct pod *pod,
		      int change)
{
	struct domain *domain = domain_of(census, slot);

	if (!domain)
		return;
	/* A terminating pod still holds its room, but no longer its place in a spread. */
	if (census->spread &&
	    (pod->flags & POD_TERMINATING || !census->counts_slot.items[slot->index]))
		return;
	census->least_is_stale |= change < 0 || domain->pods == census->least;
	domain->pods += change;
	census->total += change;
}

int census_pods_near(struct census *census, const struct slot *slot)
{
	const struct domain *domain = domain_of(census, slot);

	return domain ? domain->pods : -1;
}

int census_least(struct census *census)
{
	if (census->least_is_stale) {
		int least = INT_MAX;
		int count = 0;

		/* From the end, where new and empty nodes are: nothing can be lower than none. */
		for (size_t i = census->domains.count; i-- > 0 && least > 0;) {
			if (census->domains.items[i].nodes) {
				least = MIN(least, census->domains.items[i].pods);
				count++;
			}
		}
		census->least = count < MAX(census->spread->min_domains, 1) ? 0 : least;
		census->least_is_stale = false;
	}
	return census->least;
}

static uint32_t bucket_of(const char *value)
{
	return (uint32_t)(str_hash(value, strlen(value)) % INDEX_BUCKETS);
}

static const char *indexed_value(const struct pod *pod, const char *key)
{
	if (key)
		return labels_get(pod->labels, key);
	return pod->rules->anti_affinity.count ? pod->rules->source : NULL;
}

static struct label_index *index_for(struct trial *trial, const char *key)
{
	struct label_index *index;

	VEC_EACH(known, &trial->crowd->indexes) {
		if ((*known)->key == key || str_eq((*known)->key, key))
			return *known;
	}
	index = ARENA_NEW(&trial->arena, struct label_index);
	index->key = key;
	index->slot_count = trial->slots.count;
	VEC_EACH(slot, &trial->slots) {
		for (const struct pod *pod = (*slot)->pods; pod; pod = pod->next) {
			const char *value = indexed_value(pod, key);
			uint32_t *first = value ? &index->first[bucket_of(value)] : NULL;

			trial->work += 2;
			if (!first)
				continue;
			*VEC_ADD(&index->entries) =
				(struct indexed){ pod, (uint32_t)(*slot)->index, *first };
			*first = (uint32_t)index->entries.count;
		}
	}
	*VEC_ADD(&trial->crowd->indexes) = index;
	return index;
}

/* A value under which an index has every pod of the census; or NULL. */
static const char *telling_value(const struct census *census, const char **key)
{
	const struct selector *selector =
		census->spread ? &census->spread->pods : &census->term->pods;

	if (census->kind == CENSUS_HOLDERS)
		return indexed_value(census->owner, NULL);
	VEC_EACH(requirement, &selector->all) {
		if (requirement->relation == RELATION_IN && requirement->values.count == 1) {
			*key = requirement->key;
			return requirement->values.items[0];
		}
	}
	return NULL;
}

static void count_if_included(struct trial *trial, struct census *census, const struct slot *slot,
			      const struct pod *pod)
{
	trial->work++;
	if (slot_has_pods(slot) && census_includes(trial, census, pod))
		census_count_pod(census, slot, pod, 1);
}

static void take_census(struct trial *trial, struct census *census)
{
	const char *key = NULL;
	const char *value = telling_value(census, &key);
	const struct label_index *index = value ? index_for(trial, key) : NULL;
	size_t indexed_slots = index ? index->slot_count : 0;

	census_catch_up(trial, census);
	VEC_EACH(slot, &trial->slots) {
		struct tenant tenant = { .next_real = (*slot)->index < indexed_slots ?
							      NULL :
							      (*slot)->pods };

		trial->work++;
		while (tenant_step(*slot, &tenant))
			count_if_included(trial, census, *slot, tenant.pod);
	}
	for (uint32_t at = index ? index->first[bucket_of(value)] : 0; at;) {
		const struct indexed *entry = &index->entries.items[at - 1];

		if (entry->slot < indexed_slots)
			count_if_included(trial, census, trial->slots.items[entry->slot],
					  entry->pod);
		at = entry->next;
	}
}

static bool same_census(const struct census *a, const struct census *b)
{
	if (a->kind != b->kind || a->term != b->term || a->spread != b->spread ||
	    a->owner->namespace != b->owner->namespace)
		return false;
	for (size_t i = 0; a->spread && i < a->spread->match_label_keys.count; i++) {
		const char *key = a->spread->match_label_keys.items[i];

		if (!str_eq(labels_get(a->owner->labels, key), labels_get(b->owner->labels, key)))
			return false;
	}
	return true;
}

struct census *census_for(struct trial *trial, struct census wanted)
{
	struct census *census;

	trial->work += trial->crowd->censuses.count / 4;
	VEC_EACH(known, &trial->crowd->censuses) {
		if (same_census(*known, &wanted))
			return *known;
	}
	census = ARENA_NEW(&trial->arena, struct census);
	*census = wanted;
	census->topology = topology_for(trial, wanted.spread ? wanted.spread->topology_key :
							       wanted.term->topology_key);
	take_census(trial, census);
	*VEC_ADD(&trial->crowd->censuses) = census;
	if (census->spread)
		*VEC_ADD(&trial->crowd->spreads) = census;
	return census;
}

void censuses_forget_slot(struct crowd *crowd, const struct slot *slot)
{
	VEC_EACH(topology, &crowd->topologies) {
		if (slot->index < (*topology)->of_slot.count)
			(*topology)->of_slot.items[slot->index] = NOT_LOOKED_UP;
	}
	VEC_EACH(census, &crowd->spreads)
		(*census)->counts_slot.count = MIN((*census)->counts_slot.count, slot->index);
	VEC_EACH(index, &crowd->indexes)
		(*index)->slot_count = MIN((*index)->slot_count, slot->index);
}

void censuses_free(struct crowd *crowd)
{
	VEC_EACH(census, &crowd->censuses) {
		VEC_FREE(&(*census)->domains);
		VEC_FREE(&(*census)->counts_slot);
	}
	VEC_EACH(topology, &crowd->topologies) {
		MAP_EACH(int, number, &(*topology)->numbers)
			free(number);
		map_free(&(*topology)->numbers);
		VEC_FREE(&(*topology)->of_slot);
		VEC_FREE(&(*topology)->of_new_name);
	}
	VEC_EACH(index, &crowd->indexes)
		VEC_FREE(&(*index)->entries);
	VEC_FREE(&crowd->censuses);
	VEC_FREE(&crowd->spreads);
	VEC_FREE(&crowd->topologies);
	VEC_FREE(&crowd->indexes);
}
