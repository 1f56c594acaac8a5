#include "kube/objects.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/str.h"
#include "base/yaml.h"
#include "sys/file.h"

#define MAX_FILE_BYTES (1024 * MIB)
#define MAX_REPLICAS 150000

static const char *const workloads[] = {
	"Deployment", "ReplicaSet", "StatefulSet", "ReplicationController", "Job", "CronJob", NULL,
};

struct reader {
	struct snapshot *snapshot;
	int known;
	struct err *err;
};

/* Live pods carry the template's labels, and are named after their workload. */
static int64_t count_replicas(const struct snapshot *snapshot, const struct pod *model,
			      const char *name)
{
	int64_t count = 0;

	TABLE_EACH(const struct pod, pod, &snapshot->pods) {
		bool is_replica = pod->namespace == model->namespace &&
				  pod->flags & POD_CONTROLLED && !(pod->flags & POD_TERMINATING) &&
				  str_after(str_after(pod->name, name), "-");

		LABELS_EACH(label, model->labels)
			is_replica = is_replica &&
				     str_eq(labels_get(pod->labels, label.key), label.value);
		count += is_replica;
	}
	return count;
}

static int imagine_pods(struct reader *r, const struct json *object, const struct json *template,
			int64_t wanted)
{
	const char *namespace = object_namespace(object);
	const char *name = str_or(json_scalar(object, "metadata.name"),
				  str_or(json_scalar(object, "metadata.generateName"), "unnamed"));
	struct pod *model = pod_from_template(template, namespace, name, false);
	bool is_unreadable = model->flags & POD_UNREADABLE;
	int64_t present = template == object ? 0 : count_replicas(r->snapshot, model, name);
	struct buf pod_name = { 0 };

	pod_free(model);
	if (is_unreadable || !json_get(template, "spec.containers") || wanted > MAX_REPLICAS)
		return err_set(r->err, ERR_INVALID, "%s/%s: %s", namespace, name,
			       wanted > MAX_REPLICAS ? "too many replicas" :
			       is_unreadable	     ? "a resource's amount is not a quantity" :
						       "it has no containers");
	for (int64_t i = present; i < wanted; i++) {
		buf_truncate(&pod_name, 0);
		buf_puts(&pod_name, name);
		if (template != object)
			buf_printf(&pod_name, "-new%d", (int)i + 1);
		snapshot_add_pod(r->snapshot,
				 pod_from_template(template, namespace, pod_name.data, false));
	}
	buf_free(&pod_name);
	r->known++;
	return 0;
}

/* Leaves *count as it is if the key is absent. */
static int read_count(const struct json *spec, const char *key, int64_t *count, struct err *err)
{
	const struct json *value = json_get(spec, key);

	if (!value || json_type(value) == JSON_NULL)
		return 0;
	*count = json_int(spec, key, -1);
	if (*count < 0)
		return err_set(err, ERR_INVALID, "%s must be a whole number, not \"%.40s\"", key,
			       str_or(json_scalar(spec, key), "..."));
	return 0;
}

static int read_workload(struct reader *r, const struct json *object, const char *kind)
{
	const struct json *spec =
		json_get(object, str_eq(kind, "CronJob") ? "spec.jobTemplate.spec" : "spec");
	int64_t wanted = 1, completions = INT64_MAX;

	/* One that the server has seen is in a dump beside its pods, which speak for it. */
	if (json_get(object, "metadata.uid") && json_first(json_get(object, "status"))) {
		r->known++;
		return 0;
	}
	if (read_count(spec, str_ends(kind, "Job") ? "parallelism" : "replicas", &wanted, r->err) <
		    0 ||
	    read_count(spec, "completions", &completions, r->err) < 0)
		return err_wrap(r->err, "%s %s", kind,
				str_or(json_scalar(object, "metadata.name"), ""));
	return imagine_pods(r, object, json_get(spec, "template"), MIN(wanted, completions));
}

/* Other kinds are passed over in silence, so a misspelt one must not look like them. */
static int check_kind(const char *kind, struct err *err)
{
	const char *meant = NULL;

	if (!kind)
		return err_set(err, ERR_INVALID, "expected Kubernetes objects, each with a kind");
	for (const char *const *workload = workloads; *workload; workload++)
		meant = str_eq_nocase(kind, *workload) ? *workload : meant;
	for (enum kind known = 0; known < KIND_COUNT; known++)
		meant = str_eq_nocase(kind, kinds[known].kind) ? kinds[known].kind : meant;
	if (meant && !str_eq(kind, meant))
		return err_set(err, ERR_INVALID, "unknown kind %s; did you mean %s?", kind, meant);
	for (const char *c = kind; *c; c++) {
		if (!isalnum((unsigned char)*c) || !isupper((unsigned char)*kind))
			return err_set(err, ERR_INVALID, "\"%.40s\" cannot be a kind", kind);
	}
	return 0;
}

static int read_object(struct reader *r, const struct json *object, const char *kind)
{
	if (check_kind(kind, r->err) < 0)
		return -1;
	if (str_ends(kind, "List")) {
		char *item_kind = xstrndup(kind, strlen(kind) - strlen("List"));
		int result = 0;

		for (const struct json *item = json_first(json_get(object, "items"));
		     item && result == 0; item = json_next(item))
			result = read_object(
				r, item,
				str_or(json_string(item, "kind"), str_or(item_kind, NULL)));
		free(item_kind);
		return result;
	}
	if (str_among(kind, workloads))
		return read_workload(r, object, kind);
	if (str_eq(kind, "Pod") && !json_get(object, "status.phase") &&
	    !json_get(object, "status.conditions") && !json_get(object, "spec.nodeName"))
		return imagine_pods(r, object, object, 1);
	for (enum kind known = 0; known < KIND_COUNT; known++) {
		if (str_eq(kind, kinds[known].kind)) {
			snapshot_apply(r->snapshot, known, object);
			r->known++;
		}
	}
	return 0;
}

static int on_document(void *user, const struct json *document, struct err *err UNUSED)
{
	return read_object(user, document, json_string(document, "kind"));
}

int objects_read_file(struct snapshot *snapshot, const char *path, int *known, struct err *err)
{
	struct reader reader = { .snapshot = snapshot, .err = err };
	struct buf text = { 0 };
	int result = file_read_text(path, MAX_FILE_BYTES, &text, err);

	if (result == 0 && yaml_each(buf_text(&text), text.length, on_document, &reader, err) < 0)
		result = err_wrap(err, "%s", path);
	buf_free(&text);
	*known += reader.known;
	return result;
}
