/* outbox.h - Kubernetes events: best effort, one at a time, and never more than a bounded backlog.
 */
#pragma once

#include "kube/writes.h"
#include "sys/loop.h"

/* The owner fills in `kube`. */
struct outbox {
	struct kube *kube;
	VEC(struct queued_event) queue;
	bool is_busy;
	struct timer timer;
};

void outbox_post(struct outbox *outbox, struct kube_event event); /* copies it */
void outbox_free(struct outbox *outbox);
