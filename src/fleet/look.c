#include "fleet/look.h"

#include <stdlib.h>

#include "net/url.h"

static void finish(struct look *look)
{
	look->is_under_way = false;
	look->done(look->user);
}

static void on_pods(void *user, const struct kube_reply *reply)
{
	struct look *look = user;
	const struct json *envelope = NULL;

	look->unix_ms = reply->unix_ms;
	if (reply->err)
		look->error = *reply->err;
	else if (json_stream_end(look->stream, &envelope, &look->error) == 0 &&
		 !json_is(envelope, "kind", "PodList"))
		err_set(&look->error, ERR_INVALID, "the API server did not list its pods");
	finish(look);
}

static void on_pod(void *user, const struct json *object)
{
	struct look *look = user;

	if (pod_is_finished(object))
		return;
	*VEC_ADD(&look->pods) = (struct looked_pod){
		.pod = pod_from_json(object),
		.uid = xstrdup(json_string(object, "metadata.uid")),
		.grace_s = json_int(object, "spec.terminationGracePeriodSeconds", 0),
	};
}

static void on_unreadable(void *user, const char *start UNUSED, size_t length UNUSED,
			  const struct err *err UNUSED)
{
	((struct look *)user)->has_unreadable_pod = true;
}

static int on_data(void *user, const char *bytes, size_t length, struct err *err)
{
	return json_stream_feed(((struct look *)user)->stream, bytes, length, err);
}

/* After the Node, so that no pod can have been placed since it was seen tainted. */
static void list_pods(struct look *look)
{
	struct json_stream_options options = watch_stream_options(true);
	struct arena arena = { 0 };

	options.on_item = on_pod;
	options.on_bad_item = on_unreadable;
	options.user = look;
	look->stream = json_stream_new(&options);
	kube_send(look->cluster->kube,
		  &(struct kube_request){ .path = url_format(&arena,
							     "/api/v1/pods?fieldSelector=%s%s",
							     "spec.nodeName=", look->node.name),
					  .on_data = on_data,
					  .done = on_pods,
					  .user = look });
	arena_free(&arena);
}

static void on_node(void *user, const struct kube_reply *reply)
{
	struct look *look = user;

	if (reply->err && reply->err->kind != ERR_NOT_FOUND) {
		look->error = *reply->err;
		finish(look);
		return;
	}
	look->node.exists = !reply->err;
	if (look->node.exists)
		node_facts_read(&look->node.is, reply->body);
	list_pods(look);
}

void look_start(struct look *look, const char *node_name)
{
	struct arena arena = { 0 };

	look_clear(look);
	look->is_under_way = true;
	look->began_ms = now_ms();
	look->node.name = xstrdup(node_name);
	kube_get((struct kube_caller){ look->cluster->kube, on_node, look },
		 kube_node_path(&arena, node_name));
	arena_free(&arena);
}

void look_clear(struct look *look)
{
	kube_cancel(look->cluster->kube, look);
	VEC_EACH(each, &look->pods) {
		pod_free(each->pod);
		free(each->uid);
	}
	VEC_FREE(&look->pods);
	json_stream_free(look->stream);
	node_facts_free(&look->node.is);
	free((char *)look->node.name);
	*look = (struct look){ look->cluster, look->done, look->user };
}
