/*
 * census.h - how many pods of some description are in each domain of a topology. A census is taken
 * when a pod first needs it, and is then kept current, so that no check walks the cluster.
 */
#pragma once

#include "fit/parts.h"

enum census_kind {
	CENSUS_FRIENDS, /* pods that match all of the owner's affinity terms */
	CENSUS_FOES,	/* pods that match one of the owner's anti-affinity terms */
	CENSUS_HOLDERS, /* pods that have the same anti-affinity term as the owner */
	CENSUS_SPREAD,
};

struct domain {
	int pods;
	int nodes; /* for spread: those that count */
};

struct census {
	enum census_kind kind;
	const struct pod *owner; /* any pod with these rules, in this namespace */
	const struct pod_term *term;
	const struct spread *spread;

	struct topology *topology;
	VEC(struct domain) domains;
	int total;
	VEC(bool) counts_slot; /* for spread, by index; later slots are counted when it is asked */
	int least;
	bool least_is_stale;
};

struct crowd {
	VEC(struct census *) censuses;
	VEC(struct census *) spreads; /* among them */
	VEC(struct topology *) topologies;
	VEC(struct label_index *) indexes;
	VEC(const struct pod *) holders; /* one for each anti-affinity in each namespace */
	struct table holder_set;
	struct table profiles;
	struct profile *last_profile;
};

bool term_selects(const struct trial *trial, const struct pod_term *term, const struct pod *owner,
		  const struct pod *pod);
bool spread_selects(const struct spread *spread, const struct pod *owner, const struct pod *pod);
bool census_includes(const struct trial *trial, const struct census *census, const struct pod *pod);

/* Finds or takes the census that `wanted` describes in its first four members. */
struct census *census_for(struct trial *trial, struct census wanted);
void census_count_pod(struct census *census, const struct slot *slot, const struct pod *pod,
		      int change);
void census_count_node(struct census *census, const struct slot *slot, int change);
/* A spread must be brought up to the trial's last slot before pods are counted or looked for. */
void census_catch_up(struct trial *trial, struct census *census);
/* -1 if the node lacks the topology's label. */
int census_pods_near(struct census *census, const struct slot *slot);
/* The fewest pods in any domain; 0 while there are fewer domains than the constraint wants. */
int census_least(struct census *census);

void censuses_forget_slot(struct crowd *crowd, const struct slot *slot);
void censuses_free(struct crowd *crowd);
