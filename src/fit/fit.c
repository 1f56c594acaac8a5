/* The verdict, and the rules that concern one node alone. */
#include <stdarg.h>

#include "base/str.h"
#include "fit/parts.h"
#include "model/quantity.h"

/* No label's value can hold a space. */
#define UNKNOWN_NAME "a new name"

bool fit_refuse(struct buf *why, const char *format, ...)
{
	va_list args;

	if (why) {
		va_start(args, format);
		buf_vprintf(why, format, args);
		va_end(args);
	}
	return false;
}

const char *slot_label(const struct slot *slot, const char *key)
{
	const char *value = labels_get(slot->is->labels, key);

	if (!value && slot->shape && str_eq(key, LABEL_HOSTNAME))
		return str_or(slot->name, UNKNOWN_NAME);
	return value;
}

static bool selector_admits(const struct selector *selector, const struct slot *slot,
			    struct buf *why)
{
	VEC_EACH(requirement, &selector->all) {
		const char *value = requirement->on_name ? str_or(slot->name, UNKNOWN_NAME) :
							   slot_label(slot, requirement->key);

		if (requirement_holds(requirement, value))
			continue;
		if (why) {
			buf_puts(why, "needs ");
			requirement_describe(why, requirement);
		}
		return fit_refuse(why, ", a node has %s", value ? value : "no such label");
	}
	return !selector->absent || fit_refuse(why, "has an empty node affinity term");
}

bool slot_is_selected(const struct slot *slot, const struct rules *rules, struct buf *why)
{
	const struct node_selector *affinity = &rules->node_affinity;

	if (!selector_admits(&rules->node_labels, slot, why))
		return false;
	VEC_EACH(term, &affinity->any) {
		if (selector_admits(term, slot, NULL))
			return true;
	}
	return !affinity->any.count || selector_admits(&affinity->any.items[0], slot, why);
}

bool slot_is_tolerable(const struct slot *slot, const struct rules *rules, struct buf *why)
{
	static const struct taint cordon = { TAINT_CORDON, "", "NoSchedule" };

	if (slot->is->flags & NODE_CORDONED && !taint_tolerated(&cordon, &rules->tolerations))
		return fit_refuse(why, "the node is cordoned");
	VEC_EACH(taint, &slot->is->taints) {
		if (!taint_tolerated(taint, &rules->tolerations))
			return fit_refuse(why, "does not tolerate %s%s%s:%s", taint->key,
					  *taint->value ? "=" : "", taint->value, taint->effect);
	}
	return true;
}

bool fit_node_rules(const struct rules *rules, const struct slot *slot, struct buf *why)
{
	return slot_is_selected(slot, rules, why) && slot_is_tolerable(slot, rules, why);
}

static void explain_shortage(const struct slot *slot, const struct amount *request, struct buf *why)
{
	int resource = (int)request->resource;
	const char *name = resource_name(resource);
	int64_t whole = amounts_get(slot->is->allocatable, resource);
	int64_t free = MAX(slot->free[resource], 0);

	buf_printf(why, "needs %s %s, ", quantity_text(name, request->value).text, name);
	if (!whole && slot->shape && resource < FIRST_OTHER_RESOURCE)
		buf_printf(why, "and how much a node has is not known (add %s to resources)", name);
	else if (!whole)
		buf_puts(why, "a node has none");
	else if (request->value > whole)
		buf_printf(why, "a node has %s", quantity_text(name, whole).text);
	else
		buf_printf(why, "a node has %s %s", quantity_text(name, free).text,
			   slot->shape ? "after its DaemonSets" : "free");
}

static bool has_room(const struct slot *slot, const struct amounts *requests, struct buf *why)
{
	/* Devices come last, and are the likeliest to be short. */
	for (int64_t i = requests->count; i-- > 0;) {
		if (requests->items[i].value <= slot->free[requests->items[i].resource])
			continue;
		if (why)
			explain_shortage(slot, &requests->items[i], why);
		return false;
	}
	return true;
}

static bool port_is_taken(const struct pod_port *wanted, const struct rules *others)
{
	VEC_EACH(port, &others->ports) {
		if (port->port == wanted->port && str_eq(port->protocol, wanted->protocol) &&
		    (!port->address || !wanted->address || str_eq(port->address, wanted->address)))
			return true;
	}
	return false;
}

static bool ports_are_free(const struct slot *slot, const struct rules *rules, struct buf *why)
{
	VEC_EACH(port, &rules->ports) {
		TENANTS_EACH(tenant, slot) {
			if (port_is_taken(port, tenant.pod->rules))
				return fit_refuse(why, "host port %d is taken by %s/%s", port->port,
						  tenant.pod->namespace, tenant.pod->name);
		}
	}
	return true;
}

enum fit fit_pod(struct trial *trial, const struct pod *pod, const struct slot *slot,
		 struct buf *why)
{
	const struct rules *rules = pod->rules;
	enum fit volumes;

	trial->work++;
	if (slot->state != SLOT_OPEN) {
		fit_refuse(why, "the node takes no new pods");
		return FIT_NO;
	}
	/* Room is the cheapest to check, but a wrong label says more. */
	if (!why && !has_room(slot, pod->requests, NULL))
		return FIT_NO;
	trial->work += 4;
	if (!fit_node_rules(rules, slot, why) || (why && !has_room(slot, pod->requests, why)) ||
	    !ports_are_free(slot, rules, why) || !crowd_admits(trial, pod, slot, why))
		return FIT_NO;
	volumes = pod->claims ? volumes_fit(trial, pod, slot, why) : FIT_YES;
	if (volumes != FIT_YES)
		return volumes;
	if (pod->flags & POD_UNREADABLE)
		fit_refuse(why, "unknown: burstd could not read what the pod needs");
	else if (rules->unknown)
		fit_refuse(why, "unknown: the pod uses %s, which burstd does not model",
			   rules->unknown);
	else
		return FIT_YES;
	return FIT_UNKNOWN;
}

bool fit_depends_on_others(const struct pod *pod)
{
	return pod->rules->affinity.count || pod->rules->spreads.count;
}

bool fit_alike(struct trial *trial, const struct pod *a, const struct pod *b)
{
	if (a->requests != b->requests || a->rules != b->rules || a->namespace != b->namespace ||
	    a->claims || b->claims || (a->flags | b->flags) & POD_UNREADABLE)
		return false;
	return a->labels == b->labels || crowd_treats_alike(trial, a, b);
}
