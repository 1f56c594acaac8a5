#include "net/pool.h"

#include <stdlib.h>

#include "base/str.h"
#include "base/units.h"
#include "sys/descriptors.h"
#include "sys/loop.h"

#define MAX_IDLE_PER_SERVER 2
/* Longer than the usual gap between two looks at a provider. */
#define IDLE_LIFE_MS (75 * SECOND_MS)

struct idle {
	struct conn_target target; /* the connection holds its TLS configuration */
	struct conn *conn;
	int64_t since_ms;
	struct timer timer;
};

static VEC(struct idle *) idlers; /* oldest first */

static struct conn *detach(struct idle *idle)
{
	struct conn *conn = idle->conn;
	size_t i = 0;

	while (idlers.items[i] != idle)
		i++;
	VEC_REMOVE(&idlers, i);
	timer_stop(&idle->timer);
	free(idle);
	return conn;
}

static void discard(void *idle)
{
	conn_close(detach(idle));
}

static void on_stray_data(void *idle, const char *bytes UNUSED, size_t length UNUSED)
{
	discard(idle);
}

static void on_end(void *idle, const struct err *err UNUSED)
{
	discard(idle);
}

static bool same_target(const struct conn_target *a, const struct conn_target *b)
{
	return a->secure == b->secure && (!a->secure || a->tls == b->tls) &&
	       a->server.port == b->server.port && str_eq(a->server.host, b->server.host);
}

struct conn *pool_take(const struct conn_target *target, int64_t max_idle_ms)
{
	for (size_t i = idlers.count; i-- > 0;) {
		struct idle *idle = idlers.items[i];

		if (same_target(&idle->target, target) && now_ms() - idle->since_ms <= max_idle_ms)
			return detach(idle);
	}
	return NULL;
}

void pool_give(const struct conn_target *target, struct conn *conn)
{
	static const struct conn_handler while_idle = { on_stray_data, on_end };
	struct idle *idle = xcalloc(1, sizeof(*idle));
	size_t alike = 0;

	for (size_t i = idlers.count; i-- > 0;) {
		if (same_target(&idlers.items[i]->target, target) && ++alike >= MAX_IDLE_PER_SERVER)
			discard(idlers.items[i]);
	}
	if (idlers.count >= (size_t)descriptors_for_idle_connections())
		discard(idlers.items[0]);
	*idle = (struct idle){ .target = *target, .conn = conn, .since_ms = now_ms() };
	*VEC_ADD(&idlers) = idle;
	conn_hand_to(conn, &while_idle, idle);
	timer_start(&idle->timer, IDLE_LIFE_MS, discard, idle);
}

void pool_close_all(void)
{
	while (idlers.count)
		discard(idlers.items[0]);
}
