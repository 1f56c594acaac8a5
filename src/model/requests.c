/*
 * A pod may be read before the node or group that offers what it asks for. So requests that go
 * beyond the four usual resources keep their names, and get their numbers when there are any.
 */
#include "model/requests.h"

#include <stdlib.h>
#include <string.h>

#include "base/intern.h"
#include "base/str.h"
#include "base/table.h"
#include "base/vec.h"
#include "model/needs.h"

struct named {
	VEC(struct need) needs; /* in order of name; the names are interned */
	size_t holders;
	const char *unoffered; /* the one that RESOURCE_UNOFFERED stands for, or NULL */
	int64_t amounts[];     /* a struct amounts, with room for every need */
};

static struct table all_named;

static uint32_t hash_of(const void *item)
{
	const struct named *named = item;
	uint64_t hash = 0;

	VEC_EACH(need, &named->needs)
		hash = hash * 31 + str_hash(need->name, strlen(need->name)) + (uint64_t)need->value;
	return (uint32_t)(hash ^ hash >> 32);
}

static bool matches(const void *item, const void *key)
{
	const struct named *a = item;
	const struct named *b = key;

	for (size_t i = 0; i < a->needs.count && i < b->needs.count; i++) {
		if (a->needs.items[i].name != b->needs.items[i].name ||
		    a->needs.items[i].value != b->needs.items[i].value)
			return false;
	}
	return a->needs.count == b->needs.count;
}

static int by_name(const void *a, const void *b)
{
	return strcmp(((const struct need *)a)->name, ((const struct need *)b)->name);
}

static int by_number(const void *a, const void *b)
{
	return (int)(((const struct amount *)a)->resource - ((const struct amount *)b)->resource);
}

static void number(struct named *named)
{
	struct amounts *amounts = (struct amounts *)named->amounts;

	amounts->count = 0;
	named->unoffered = NULL;
	VEC_EACH(need, &named->needs) {
		int resource = resource_find(need->name);

		if (resource < 0 && named->unoffered)
			continue;
		if (resource < 0) {
			named->unoffered = need->name;
			resource = RESOURCE_UNOFFERED;
		}
		amounts->items[amounts->count++] = (struct amount){ resource, need->value };
	}
	qsort(amounts->items, (size_t)amounts->count, sizeof(*amounts->items), by_number);
}

static void free_named(struct named *named)
{
	VEC_EACH(need, &named->needs)
		intern_release(need->name);
	VEC_FREE(&named->needs);
	free(named);
}

static const struct amounts *hold_named(const struct needs *needs)
{
	struct named *named = xcalloc(1, sizeof(*named) + sizeof(struct amounts) +
						 needs->count * sizeof(struct amount));
	struct named *same;

	VEC_EACH(need, needs) {
		if (need->value)
			*VEC_ADD(&named->needs) =
				(struct need){ intern_string(need->name), need->value };
	}
	VEC_SORT(&named->needs, by_name);
	same = table_find(&all_named, hash_of(named), matches, named);
	if (same) {
		free_named(named);
		named = same;
	} else {
		number(named);
		table_add(&all_named, named, hash_of);
	}
	named->holders++;
	return (const struct amounts *)named->amounts;
}

const struct amounts *requests_read(const struct json *spec, const struct json *status,
				    bool *unreadable)
{
	struct tally usual = { 0 };
	struct needs needs;

	needs_sum(&needs, spec, status);
	*unreadable = needs.unreadable;
	for (size_t i = FIRST_OTHER_RESOURCE; i < needs.count; i++) {
		if (needs.items[i].value)
			return hold_named(&needs);
	}
	for (int i = 0; i < FIRST_OTHER_RESOURCE; i++)
		usual.of[i] = needs.items[i].value;
	return amounts_from(&usual);
}

/* NULL for those that have only the usual resources. None is empty: each has its one pod. */
static struct named *named_of(const struct amounts *requests)
{
	if (requests->items[requests->count - 1].resource < FIRST_OTHER_RESOURCE)
		return NULL;
	return (struct named *)((char *)requests - offsetof(struct named, amounts));
}

void requests_release(const struct amounts *requests)
{
	struct named *named = named_of(requests);

	if (!named) {
		intern_release(requests);
	} else if (--named->holders == 0) {
		table_remove(&all_named, named, hash_of);
		free_named(named);
	}
}

void requests_renumber(void)
{
	static int known_resources;

	if (known_resources == resource_count())
		return;
	known_resources = resource_count();
	TABLE_EACH(struct named, named, &all_named) {
		if (named->unoffered)
			number(named);
	}
}

const char *requests_name(const struct amounts *requests, const struct amount *item)
{
	if (item->resource == RESOURCE_UNOFFERED)
		return named_of(requests)->unoffered;
	return resource_name((int)item->resource);
}
