/* Readers of whole files, each followed by a plan. No real file or socket can be reached. */
#include <errno.h>

#include "base/str.h"
#include "cli/import.h"
#include "cli/once.h"
#include "cli/plan.h"
#include "config/config.h"
#include "ctl/state_read.h"
#include "ctl/state_write.h"
#include "fleet/groups.h"
#include "fuzz.h"
#include "kube/kubeconfig.h"
#include "sys/os_socket.h"

static const char configuration[] =
	"[burstd]\nmove-back = on\nmax-cost-per-hour = 5\nscale-down-unneeded-time = 0\n"
	"[provider civo]\n[provider hetzner]\n[provider rack]\ntype = redfish\n"
	"[group pool]\nprovider = civo\nmax = 3\nresources = cpu=4, memory=8Gi\nlabels = pool=pool\n"
	"cost-per-hour = 1\n"
	"[group vms]\nprovider = hetzner\nmax = 2\nresources = cpu=2\nserver-type = t\nimage = i\nlocation = l\n"
	"[group metal]\nprovider = rack\nresources = cpu=8, nvidia.com/gpu=1\ntaints = a=b:NoSchedule\n"
	"[machine m1]\ngroup = metal\naddress = https://m1.test\n";

static struct {
	const char *bytes;
	size_t length;
} input;

int fake_read(const char *path, size_t max_bytes, struct buf *out,
	      struct err *err) __asm__("__wrap_file_read");
int fake_connect(const struct address *to, enum socket_kind kind) __asm__("__wrap_socket_connect");
void fake_write(int fd, const char *bytes, size_t length) __asm__("__wrap_os_write_all");

int fake_read(const char *path, size_t max_bytes UNUSED, struct buf *out, struct err *err)
{
	buf_truncate(out, 0);
	if (str_ends(path, "input"))
		buf_add(out, input.bytes, input.length);
	else if (str_ends(path, "fixed.conf"))
		buf_puts(out, configuration);
	else if (str_ends(path, "secret"))
		buf_puts(out, "a-secret\n");
	else
		return err_set(err, ERR_NOT_FOUND, "no %s", path);
	return 0;
}

int fake_connect(const struct address *to UNUSED, enum socket_kind kind UNUSED)
{
	return -ENETUNREACH;
}

/* No input can put an escape or any other control character before the user. */
void fake_write(int fd UNUSED, const char *bytes, size_t length)
{
	for (size_t i = 0; i < length; i++)
		HOLDS((unsigned char)bytes[i] >= ' ' || bytes[i] == '\n');
}

static void offer(const char *bytes, size_t length)
{
	input.bytes = bytes;
	input.length = length;
}

void fuzz_config(const char *bytes, size_t length, struct arena *arena UNUSED)
{
	struct config *config;

	offer(bytes, length);
	config = config_load("input", CONFIG_WHOLE);
	VEC_EACH(mistake, &config->conf.errors)
		HOLDS(str_after(mistake->text, "input"));
	config_log_errors(config);
	config_free(config);
}

/* As kubectl's output, as a cluster-autoscaler manifest, and as a kubeconfig. */
void fuzz_objects(const char *bytes, size_t length, struct arena *arena UNUSED)
{
	struct arguments arguments = { "fixed.conf",
				       { (const char *[]){ "input" }, 1 },
				       .operand = "input",
				       .json = length % 2 };
	struct kube_access access = { 0 };
	struct err err;

	offer(bytes, length);
	command_plan(&arguments);
	command_import(&arguments);
	kube_access_load(&access, "input", NULL, &err);
	arena_free(&access.arena);
}

/* Whatever state was accepted, what is saved next can be read. */
static void save_and_load(struct ctl *ctl, const struct plan *plan UNUSED)
{
	struct json_writer w = { 0 };
	struct err err;

	state_write(&ctl->fleet, &ctl->priorities, &w);
	HOLDS(json_parse(&ctl->fleet.config->arena, w.out.data, w.out.length, &err));
	buf_free(&w.out);
}

void fuzz_state(const char *bytes, size_t length, struct arena *arena)
{
	struct err err;
	const struct json *state = json_parse(arena, bytes, length, &err);
	struct ctl ctl = { .fleet.is_offline = true, .show = save_and_load };
	struct config *config;

	if (!state)
		return;
	config = load_config("fixed.conf", CONFIG_NO_PROVIDERS);
	HOLDS(config);
	ctl_start(&ctl, config, MODE_ONCE);
	groups_free(&ctl.fleet);
	state_read(&ctl.fleet, &ctl.priorities, state, &err);
	loop_run();
	ctl_free(&ctl);
}
