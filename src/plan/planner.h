/* planner.h - the working state of one plan, shared by the sources of plan. */
#pragma once

#include "base/units.h"
#include "fit/fit.h"
#include "plan/plan.h"

enum seat_kind {
	SEAT_EXISTING,
	SEAT_UPCOMING,
	SEAT_BOUGHT, /* by this plan */
	SEAT_IDLE,   /* not capacity: asleep, dead, leaving or virtual */
};

/* What the planner knows of a slot. */
struct seat {
	enum seat_kind kind;
	struct offer *offer; /* NULL if it belongs to no group */
	struct machine *machine;
	struct site *site;
	struct slot *slot;
	bool reserved;	      /* as a spare: no pod may be moved here */
	const char *released; /* why it is to go without waiting, or NULL */
	bool for_burst;
	int used_permille; /* by the pods that really run there */
	const char *note;  /* why its work does not move back, or NULL */
	size_t verdict;	   /* in the plan's nodes, from 1 */
};

struct site {
	const struct plan_cluster *cluster;
	struct trial trial;
	VEC(struct seat *) seats; /* by slot index */
};

/* A sleeping machine of an inventory. */
struct sleeper {
	struct machine *machine;
	struct mould *mould;
	struct seat *seat; /* of its Node, or NULL */
	bool taken;
};

/* A group, as this plan may use it. */
struct offer {
	struct group *group;
	struct site *site;
	struct offer *head; /* the first of its family, or itself: holds `bounds`, `size`, `held` */
	struct mould *mould;
	VEC(struct sleeper) sleepers;
	VEC(struct seat *) newcomers; /* idle nodes that we ordered */
	const char *obstacle;	      /* why it may not grow, or NULL */
	struct range bounds;
	int size;    /* coming or usable */
	int held;    /* all that count toward its max */
	int leaving; /* of `size`, found to be unneeded */
	int dead_places;
	int bought;
	int times_chosen; /* for the pods being served */
};

/* One place that a waiting pod could go: its own cluster, or with Admiralty any of several. */
struct variant {
	struct site *site;
	const struct pod *pod;
	bool avoids_existing; /* the scheduler keeps refusing nodes that we think would do */
};

struct demand {
	const struct pod *pod;
	struct site *home;
	VEC(struct variant) variants;
	size_t verdict; /* in the plan's pods, from 1; 0 for a pod that is only imagined */
	int64_t since_ms;
	double size;
	const struct demand *kin; /* the same for neighbours to which every verdict applies alike */
	bool may_buy;
	struct seat *seat; /* where it has been put */
};

struct demands {
	struct demand **items;
	size_t count, room;
};

struct purchase {
	struct seat *seat;
	struct sleeper *sleeper;
	bool revives; /* a dead place, which is paid for already */
	const char *cause, *set;
};

struct planner {
	const struct plan_input *in;
	const struct policy *policy;
	struct plan *plan;
	struct arena arena;
	struct site *sites;
	struct offer *offers;
	VEC(struct mould *) moulds;
	VEC(struct purchase) purchases;
	VEC(struct demand *) settled;
	VEC(struct seat *) spare_seats;
	int64_t totals[TOTAL_COUNT];
	int64_t leaving[TOTAL_COUNT]; /* of `totals` */
	const char *cause, *set;      /* of what is bought next */
	uint64_t work_before, work_granted;
	bool rescued;
	bool cut_short; /* by the work budget */
	bool knows_newcomers;
	int removals, drains; /* under way, or decided */
	int explanations_left;
};

/* A point to go back to. */
struct mark {
	struct site *site; /* NULL for all of them */
	size_t *trials;
	size_t trial;
	size_t purchases, settled;
};

#define OFFERS_EACH(item, p)                                                                       \
	for (struct offer *item = (p)->offers; (item) < (p)->offers + (p)->in->group_count;        \
	     (item)++)
#define SITES_EACH(item, p)                                                                        \
	for (struct site *item = (p)->sites; (item) < (p)->sites + (p)->in->cluster_count; (item)++)

/* plan.c */
const char *say(struct planner *p, const char *format, ...) PRINTF(2, 3);
/* How long until then; if that is more than nothing, the plan is made again at that time. */
int64_t time_until(struct planner *p, int64_t moment_ms);
bool out_of_budget(struct planner *p);
struct node_verdict *judge(struct planner *p, struct seat *seat, enum node_outcome outcome,
			   const char *text);

/* capacity.c: the nodes that are there or coming, as slots. */
void capacity_gather(struct planner *p);
struct seat *seat_add(struct planner *p, struct site *site, struct slot *slot, struct seat with);
bool seat_is_idle(const struct planner *p, const struct seat *seat); /* has no workload */

/* purchase.c: limits, and buying in a way that can be undone. */
void totals_add(int64_t totals[TOTAL_COUNT], const struct amounts *allocatable, int sign);
const char *offer_obstacle(struct planner *p, const struct offer *offer);
/* Buys a machine on which the pod (or NULL) fits. If there is none, appends to `why` if given. */
struct seat *purchase(struct planner *p, struct offer *offer, const struct pod *pod,
		      struct buf *why);
void settle(struct planner *p, struct demand *demand, struct seat *seat, const struct pod *pod);
struct mark mark_now(struct planner *p, struct site *only);
void undo_to(struct planner *p, struct mark mark);
void purchases_to_orders(struct planner *p);

/* demand.c: the pods that wait. */
struct demands demand_gather(struct planner *p);
struct demand *demand_new(struct planner *p, struct site *site, const struct pod *pod);
const struct variant *demand_variant(const struct demand *demand, const struct site *site);
void demands_sort(struct planner *p, struct demands *demands);
/* Leaves those that machines may be bought for and that have no seat yet. */
void demands_drop_seated(struct demands *demands);
struct pod_verdict *verdict_of(struct planner *p, const struct demand *demand);

/* burst.c: Admiralty. Each gives NULL, or why the pod is no demand. */
struct candidates {
	struct map by_parent;
};
void candidates_gather(struct planner *p, struct candidates *candidates);
const char *burst_read_proxy(struct planner *p, const struct candidates *candidates,
			     struct demand *demand);
const char *burst_read_candidate(struct planner *p, const struct candidates *candidates,
				 const struct site *site, const struct pod *pod);

/* pack.c: first fit over seats. */
struct cursor {
	size_t next;
	bool exhausted; /* nothing took the previous pod, and nothing has changed since */
};
typedef bool seat_filter(const struct seat *seat, const void *context);
/* Looks at the seats from `first` on. `cursor` carries over between pods that are alike. */
struct seat *pack_find(struct site *site, const struct pod *pod, size_t first,
		       struct cursor *cursor, seat_filter *allowed, const void *context);
/* Seats what it can, on kinds of seat up to `last`, and repeats while that opens the way to more.
 */
void pack_demands(struct planner *p, const struct demands *demands, enum seat_kind last);

/* Whether seating other pods can make a place for this one. */
bool is_worth_another_try(const struct demand *demand);

/* expander.c */
struct option {
	struct offer *offer;
	int nodes, pods;
	double waste, price;
};
bool option_is_better(const struct planner *p, const struct option *a, const struct option *b);
bool offers_are_similar(const struct offer *a, const struct offer *b);

/* scale_up.c */
/* Buys for those that have no seat, from groups above this priority. Returns whether all have one.
 */
bool scale_up_serve(struct planner *p, const struct demands *demands, int64_t above_priority);
void scale_up_floors(struct planner *p);
/* An idle node of the group, ordered since the pod came, that did not help it; or NULL. */
struct seat *futile_seat(struct planner *p, const struct offer *offer, const struct demand *demand);

/* sets.c: all or nothing. */
void sets_serve_requests(struct planner *p);
/* Serves the gangs, and returns the demands that are in none. */
struct demands sets_serve_gangs(struct planner *p, const struct demands *demands);

/* explain.c */
void explain_demands(struct planner *p, const struct demands *demands);
void explain_blocked(struct planner *p, const struct demand *demand);

/* evict.c: may a node's pods be moved, and where to? */
struct budgets {
	VEC(const struct budget *) spent; /* one entry for each pod */
};
/* The pods that would need another node. NULL, or what forbids moving one of them. */
const char *evict_list(struct planner *p, const struct seat *seat, struct budgets *budgets,
		       struct demands *movers);
/* Takes the node's pods off it, as its removal would. */
void evict_withdraw(struct seat *seat);
/* NULL, or why one of them has no place. */
const char *evict_rehouse(struct planner *p, struct site *site, const struct demands *movers,
			  seat_filter *allowed, const void *context);
bool seat_takes_movers(const struct seat *seat, const void *context);

/* removal.c */
/* Holds room for the pods of nodes being drained, and calls off a drain that has none. */
void removals_resume(struct planner *p, struct budgets *budgets);
/* Calls off one drain whose node a waiting pod could use. */
void removals_yield(struct planner *p, const struct demands *demands);
/* If the seat's machine is being drained, and may stay, says that it stays. */
bool removal_call_off(struct planner *p, struct seat *seat, const char *text);
/* Each gives NULL, or why the node cannot be judged now, or what keeps it whatever runs there. */
const char *removal_doubt(struct planner *p, const struct seat *seat);
const char *removal_bar(struct planner *p, const struct seat *seat);
/* The node is not needed: removes it, unless a delay remains. */
void removal_conclude(struct planner *p, struct seat *seat, enum removal_reason reason,
		      bool has_pods, const char *text);

/* scale_down.c */
void scale_down_plan(struct planner *p, struct budgets *budgets);

/* move_back.c */
void move_back_plan(struct planner *p, struct budgets *budgets);
