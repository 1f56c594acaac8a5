/*
 * provider.h - a provider translates calls to one API, and decides nothing. Limits, backoff,
 * retrying an order and the life of a machine are the core's.
 */
#pragma once

#include "base/conf.h"
#include "model/group.h"
#include "net/http.h"
#include "sys/loop.h"

/* On the machines and pools that burstd makes; the value is the group's pool or family. */
#define OWNER_LABEL "burstd.io/group"

struct op;
struct rest_reply;
struct rest_message;

enum instance_state {
	INSTANCE_PENDING,
	INSTANCE_RUNNING,
	INSTANCE_FAILED,
	INSTANCE_DELETING,
	INSTANCE_OFF,
	INSTANCE_UNSEEN, /* there is no way to ask, so its Node tells */
};

/* Strings live until the operation ends. Only the id is required. */
struct instance {
	const char *id, *name;
	const char *provider_id, *address;
	enum instance_state state;
	const char *error;
	int64_t created_unix_ms;
	bool is_remnant; /* only a part is left, so it cannot be any node */
};

struct listing {
	VEC(struct instance) instances;
	int target;	/* a pool's count */
	bool unsettled; /* a deletion may or may not have lowered it yet: it is not to be written */
	bool absent;	/* a pool that is made on demand, and does not exist now */
	struct err fill; /* why the pool has not reached its count, if the provider says */
	int64_t fill_unix_ms;
};

struct discovered {
	const char *name;
	int min, max;
};

/* A group, with what its provider needs to know of it. */
struct subject {
	struct group group;
	struct provider *provider;
	void *settings;	  /* filled from the type's group_keys */
	const char *size; /* for a pool that is made on demand; otherwise NULL */
	bool has_inventory, is_discovered;
};

struct provider {
	const struct provider_type *type;
	const char *name;
	const char *type_name;
	void *state; /* the type's own; its keys are parsed into it */

	const char *api_url, *ca_file;
	int64_t timeout_ms, refresh_ms, settle_ms;
	int64_t start_gap_ms; /* between two machines' power-on */
	const char *discover; /* tags, in cluster-autoscaler's form */
	const char *discover_cluster;

	const char *mistake; /* in its section, for a command that can do without it */

	struct tls_config *tls;
	VEC(struct op *) ops; /* in order of arrival */
	bool is_halted;	      /* the daemon is stopping: no operation takes another step */
	int64_t next_start_ms;
	int64_t quiet_until_ms; /* after being throttled */
	int64_t credentials_until_ms;
	struct op *renewal;
	VEC(struct cached_reply) cache;
	struct timer cache_timer;
};

typedef void op_fn(struct op *op);

struct provider_type {
	const char *name;
	const char *api_url,
		*api_url_env; /* the default, and a variable that overrides it; optional */
	/* Each table fills a zeroed structure of the size beside it. */
	const struct conf_key *keys, *group_keys, *machine_keys;
	size_t state_size, group_size, machine_size;
	bool is_metal; /* it turns listed machines on and off, and has no api-url */
	bool speaks_https;
	bool makes_pools;
	int lanes;		 /* operations at a time */
	int64_t slowest_poll_ms; /* while machines come or go; 0 means 5 s */
	int removals_at_once;	 /* ids in one removal from a pool; 0 means 1 */

	/* These read files and check settings, and touch no network. All but the second are
	 * optional. */
	int (*open)(struct provider *provider, struct arena *arena, struct err *err);
	int (*open_group)(struct subject *subject, struct err *err); /* sets group.style */
	int (*open_machine)(struct provider *provider, void *settings, struct err *err);
	void (*close_machine)(void *settings);
	void (*close)(struct provider *provider);

	/*
	 * Each of these ends in exactly one op_done or op_fail. One that changes something fails
	 * with ERR_UNSURE unless it is certain that nothing was changed.
	 */
	op_fn *describe; /* into op->shape: what a new machine would offer. Optional */
	op_fn *list; /* into op->listing: every page, or fail. In an inventory, op->name alone */
	/*
	 * A pool goes from op->from to op->to; it is success if it is there already, and ERR_STALE
	 * if it is anywhere else. Otherwise op->name is made or started; a repeat is harmless.
	 */
	op_fn *add;
	op_fn *remove; /* op->ids, or op->name. Already gone is success */
	/* Optional: lowers a pool's count, or fails if that could cost a machine. */
	op_fn *cancel;
	op_fn *destroy;	 /* an empty pool that was made on demand */
	op_fn *discover; /* into op->discovered. Optional */

	/* For rest.h. `renew` is optional, and sets credentials_until_ms. */
	op_fn *renew;
	int (*authorise)(struct op *op, struct rest_message *message, struct err *err);
	void (*explain)(const struct rest_reply *reply, struct err *err);
	bool speaks_xml;
};

struct op {
	struct provider *provider;
	struct subject *subject;
	const char *pool;

	/* What is asked. */
	int from, to;
	struct strings ids; /* of machines that exist */
	const char *name;
	void *machine;	   /* settings, in an inventory */
	bool force;	   /* cut the power */
	bool discard;	   /* it never worked, so it is not worth keeping asleep */
	bool empties_pool; /* every other machine of the pool is drained too, or there is none */

	/* What is answered. */
	struct shape shape;
	const char *warning; /* about the group, from describe */
	struct listing listing;
	VEC(struct discovered) discovered;
	int64_t retry_after_ms;

	/* The provider's own, between its steps. */
	struct arena arena;
	void *work;
	void (*abandon)(struct op *op); /* releases what `work` holds, however the operation ends */

	/* The core's. */
	void (*accepted)(void *user, struct op *op);
	void (*done)(void *user, struct op *op, const struct err *err);
	void *user;

	op_fn *next;
	struct timer timer;
	int64_t deadline_ms;
	bool running, in_lane, has_written;
	struct rest_call *call;
	struct err outcome;
};

/* The types in this build; the list ends with NULL. */
extern const struct provider_type *const provider_types[];
const struct provider_type *provider_type_named(const char *name);
void provider_close(struct provider *provider);

/* For the core: fill in the question, then start it. `done` is called once, from the loop. */
struct op *op_new(struct provider *provider, struct subject *subject);
void op_start(struct op *op, op_fn *first_step);
void op_cancel(struct op *op); /* accepts NULL */

/* For providers. */
void op_done(struct op *op);
void op_fail(struct op *op, enum err_kind kind, const char *format, ...) PRINTF(3, 4);
void op_fail_with(struct op *op, const struct err *err);
/* The change has been taken on, and what follows only waits for its end: others may go ahead. */
void op_accepted(struct op *op);
void op_after(struct op *op, int64_t delay_ms, op_fn *step);
/* Copies the strings. An instance with no id fails the operation; then this returns false. */
bool op_list_instance(struct op *op, struct instance instance);
/* Ends the list of one machine of an inventory. */
void op_list_power(struct op *op, enum instance_state state);
/* Ends an add that the pool's present count makes needless or wrong. Returns whether to go on. */
bool op_count_is_as_expected(struct op *op, int64_t count);
/* For discover: whether a group has the tags that the provider's section asks for. */
bool op_wants_tags(struct op *op, const void *tags,
		   const char *(*value_of)(const void *tags, const char *key));
void op_discovered(struct op *op, const char *name, int64_t min, int64_t max);
const char *op_printf(struct op *op, const char *format, ...) PRINTF(2, 3);
#define OP_WORK(op, type)                                                                          \
	((type *)((op)->work ? (op)->work : ((op)->work = ARENA_NEW(&(op)->arena, type))))
