#include "leases.h"

#include "base/str.h"
#include "merge.h"

static struct sim_lease *find(struct sim_cluster *cluster, const char *name)
{
	EACH(lease, cluster->leases, LEASES) {
		if (str_eq(lease->name, name))
			return lease;
	}
	return NULL;
}

static int show(const struct sim_lease *lease, int status, struct buf *body)
{
	buf_printf(body, "{\"metadata\":{\"name\":\"%s\",\"resourceVersion\":\"%d\"", lease->name,
		   (int)lease->version);
	if (*lease->annotations)
		buf_printf(body, ",\"annotations\":%s", lease->annotations);
	buf_printf(body, "},\"spec\":%s}", str_or(lease->spec, "{}"));
	return status;
}

static void apply(struct sim_cluster *cluster, struct sim_lease *lease,
		  const struct request *request, const struct json *object)
{
	const char *identity = json_string(object, "spec.holderIdentity");
	const struct daemon *holder = str_empty(identity) ? NULL : request->sender;

	if (!request_is(request, "PATCH"))
		*lease->annotations = *lease->spec = '\0';
	merge_patch(lease->annotations, sizeof(lease->annotations),
		    json_get(object, "metadata.annotations"));
	merge_patch(lease->spec, sizeof(lease->spec), json_get(object, "spec"));
	lease->version = ++cluster->version;
	if ((identity || !request_is(request, "PATCH")) && holder != lease->holder) {
		if (lease->holder)
			world->upset_ms = MAX(world->upset_ms, world->now_ms);
		lease->holder = holder;
	}
}

static int create(struct sim_cluster *cluster, const struct request *request,
		  const struct json *object, struct buf *body)
{
	const char *name = json_string(object, "metadata.name");
	struct sim_lease *lease = find(cluster, "");

	if (str_empty(name))
		return request_is_wrong(request, "a Lease needs a name");
	if (find(cluster, name))
		return 409;
	if (!lease)
		return request_is_wrong(request, "it is one Lease too many");
	str_copy(lease->name, sizeof(lease->name), name);
	apply(cluster, lease, request, object);
	return show(lease, 201, body);
}

static int update(struct sim_cluster *cluster, struct sim_lease *lease,
		  const struct request *request, const struct json *object, struct buf *body)
{
	int64_t version = json_int(object, "metadata.resourceVersion", 0);

	if (!version && (request_is(request, "PUT") || json_get(object, "spec")))
		return request_is_wrong(request, "it has no resourceVersion");
	if (version && version != lease->version)
		return 409;
	apply(cluster, lease, request, object);
	return show(lease, 200, body);
}

int leases_answer(struct sim_cluster *cluster, const struct request *request, struct buf *body)
{
	struct word name = request_word(request, "/leases/");
	struct sim_lease *lease = *name.text ? find(cluster, name.text) : NULL;
	struct arena arena = { 0 };
	int status;

	if (request_is(request, "POST") && !*name.text)
		status = create(cluster, request, request_json(request, &arena), body);
	else if (!lease)
		status = 404;
	else if (request_is(request, "GET"))
		status = show(lease, 200, body);
	else if (request_is(request, "PUT") || request_is(request, "PATCH"))
		status = update(cluster, lease, request, request_json(request, &arena), body);
	else
		status = request_is_wrong(request, "a daemon may not do that to a Lease");
	arena_free(&arena);
	return status;
}
