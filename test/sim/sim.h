/*
 * sim.h - the real daemon in a simulated world. The world lives in shared memory, and each life
 * of the daemon is a process of its own, so a crash loses exactly what kill -9 would.
 */
#pragma once

#include <stdbool.h>

#include "base/json_write.h"
#include "base/str.h"
#include "base/units.h"

#define MAX_HOSTS 64
#define MAX_PODS 64
#define KEPT_EVENTS 256
#define MAX_LATE 8
#define STEP_MS (5 * SECOND_MS)
#define PROVISION_MS (8 * MINUTE_MS)
#define NOWHERE (-1)
#define NODE_CORES 3
#define EPOCH_MS INT64_C(1800000000000)

enum { RACK, CHEAP, DEAR, SINGLES, GROUPS };
enum { WEB, BATCH, PRECIOUS, APPS };

struct host {
	bool exists, on;
	int group, serial;
	char name[40];
	int64_t ordered_ms, made_ms, busy_ms;
	int64_t joins_ms, stops_ms, unready_ms; /* 0 if it is not about to */

	bool has_node, ready, cordoned, cordon_noted;
	char taints[400];
	int64_t version, boots, registered_ms;
};

struct sim_pod {
	bool exists;
	int app, serial, host;
	int64_t made_ms, gone_ms;
};

struct event {
	bool of_node;
	char text[1400];
};

struct request {
	char method[8], target[400], body[1200];
};

struct old_reply {
	int64_t at_ms;
	char text[12000];
};

struct world {
	uint64_t seed, dice;
	bool verbose;
	int64_t now_ms, next_step_ms, calm_ms, end_ms;
	int64_t clock_error_ms, downtime_ms;
	int fault_permille;
	bool moves_back, keeps_last_instance;
	int min_cheap, max_cents;

	struct host hosts[MAX_HOSTS];
	struct sim_pod pods[MAX_PODS];
	int wanted[APPS], serials;
	int count[GROUPS];
	int64_t short_since_ms[GROUPS]; /* of a pool that has less than its count */
	int64_t sold_out_until_ms[GROUPS];
	bool refuses_openly[GROUPS];

	struct event events[KEPT_EVENTS];
	int64_t version;
	char lease[800];
	int64_t lease_version;
	struct old_reply old_replies[2];
	struct {
		int64_t at_ms;
		struct request request;
	} late[MAX_LATE];

	char disk[64 * 1024];
	bool lost_disk;
	int64_t had_pending_ms[MAX_PODS + 1]; /* when there last were so many */
	int64_t last_change_ms;
	int purchases, removals, crashes, faults;
	uint64_t trace;
};

extern struct world *world;
extern const int group_max[GROUPS], group_cents[GROUPS], app_cores[APPS];

/* main.c */
int roll(int sides);
bool misfortune(int weight); /* never once it is calm */
void note(const char *format, ...) PRINTF(1, 2);
_Noreturn void violation(const char *format, ...) PRINTF(1, 2);
void maybe_crash(void);
void write_configuration(struct buf *out);

/* network.c */
bool network_is_ready(int fd, int events);
int64_t network_next_ms(void);
void network_deliver_late(void);
const struct json *request_json(const struct request *request, struct arena *arena);

/* Each gives a status. cluster.c leaves a watch's stream to network.c. */
int cluster_answer(const struct request *request, struct buf *body);
int providers_answer(const struct request *request, struct buf *body);

/* cluster.c */
void node_changed(struct host *host, const char *type);
void pod_changed(struct sim_pod *pod, const char *type);
int pods_on(const struct host *host);

/* world.c */
void world_step(void);
void world_fill_pools(void);
struct host *host_make(int group, const char *name);
void host_start(struct host *host);
void host_stop(struct host *host);
int hosts_in(int group);
bool is_sold_out(int group);

/* rules.c */
void check_step(void);
void check_purchase(int group);
void check_removal(const struct host *host);
void check_settled(void);
