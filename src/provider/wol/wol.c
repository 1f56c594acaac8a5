/* Wake-on-LAN to wake, and the user's command to shut down. Nothing can be asked, so the Node
 * tells. */
#include "provider/wol/wol.h"

#include <string.h>

#include "base/str.h"
#include "net/url.h"
#include "provider/datagram.h"
#include "provider/program.h"
#include "provider/settings.h"

#define MAC_BYTES 6
#define MAC_REPEATS 16
#define DISCARD_PORT 9
/* There is no reply, and a sleeping port can miss a packet. */
#define SENDINGS 3
#define SENDING_GAP_MS 200

/* The provider's, and each machine's. */
struct wol {
	struct address broadcast;
	struct strings shutdown;
	uint8_t mac[MAC_BYTES];
	const char *address;
};

static int conf_mac(struct conf *conf UNUSED, const char *text, void *field, struct err *err)
{
	size_t count = 0;

	for (; count < MAC_BYTES && hex_number(text, 2) >= 0; count++) {
		((uint8_t *)field)[count] = (uint8_t)hex_number(text, 2);
		text += 2 + (count + 1 < MAC_BYTES && text[2] && strchr(":-.", text[2]));
	}
	return count == MAC_BYTES && !*text ?
		       0 :
		       err_set(err, ERR_CONFIG, "expected an address like 3c:ec:ef:01:02:03");
}

static int conf_broadcast(struct conf *conf UNUSED, const char *text, void *field, struct err *err)
{
	struct address *address = field;
	struct host_port place;

	if (host_port_parse(&place, text, DISCARD_PORT, err) < 0 ||
	    !address_parse(address, place.host))
		return err_set(err, ERR_CONFIG,
			       "expected an IP address, such as 192.168.1.255, and perhaps a port");
	address->port = place.port;
	return 0;
}

static const struct conf_key keys[] = {
	{ CONF_KEY("broadcast", conf_broadcast, struct wol, broadcast),
	  .preset = "255.255.255.255:9", .help = "where the packet is sent" },
	{ CONF_KEY("shutdown-command", conf_command, struct wol, shutdown),
	  .help = "shuts a machine down; {name} and {address} stand for the machine's" },
	{ 0 },
};

static const struct conf_key machine_keys[] = {
	{ CONF_KEY("mac", conf_mac, struct wol, mac), .required = true,
	  .help = "the address of the port that wakes it" },
	{ CONF_KEY("address", conf_string, struct wol, address),
	  .help = "for {address}; by default its name" },
	{ CONF_KEY("broadcast", conf_broadcast, struct wol, broadcast),
	  .help = "in place of the provider's" },
	{ CONF_KEY("shutdown-command", conf_command, struct wol, shutdown),
	  .help = "in place of the provider's" },
	{ 0 },
};

static int open_machine(struct provider *provider, void *settings, struct err *err)
{
	const struct wol *shared = provider->state;
	struct wol *machine = settings;

	if (!machine->broadcast.length)
		machine->broadcast = shared->broadcast;
	if (!machine->shutdown.count)
		machine->shutdown = shared->shutdown;
	return machine->shutdown.count ?
		       0 :
		       err_set(err, ERR_CONFIG, "needs shutdown-command, here or in its provider");
}

static void list(struct op *op)
{
	op_list_power(op, INSTANCE_UNSEEN);
}

static void wake(struct op *op)
{
	const struct wol *machine = op->machine;
	uint8_t packet[MAC_BYTES * (1 + MAC_REPEATS)];
	int fd = socket_connect(&machine->broadcast, SOCKET_UDP_BROADCAST);
	struct err err;
	int result;

	memset(packet, 0xff, MAC_BYTES);
	for (size_t i = 1; i <= MAC_REPEATS; i++)
		memcpy(packet + i * MAC_BYTES, machine->mac, MAC_BYTES);
	if (fd < 0)
		result = err_set(&err, ERR_CONFIG, "%s", strerror(-fd));
	else
		result = datagram_order(op, fd, packet, sizeof(packet), &err);
	socket_close(fd);
	if (op->was_refused)
		op_fail_with(op, &err);
	else if (result < 0)
		op_fail(op, ERR_CONFIG, "cannot send the wake-up packet: %s", err.text);
	else if (++*OP_WORK(op, int) < SENDINGS)
		op_after(op, SENDING_GAP_MS, wake);
	else
		op_done(op);
}

static const char *fill_in(struct op *op, const char *word)
{
	const struct wol *machine = op->machine;
	struct buf filled = { 0 };

	while (*word) {
		const char *after_name = str_after(word, "{name}");
		const char *rest = after_name ? after_name : str_after(word, "{address}");

		if (rest)
			buf_puts(&filled,
				 after_name ? op->name : str_or(machine->address, op->name));
		else
			buf_putc(&filled, *word);
		word = rest ? rest : word + 1;
	}
	return buf_finish(&filled, &op->arena);
}

/* ssh often loses its connection to the shutdown that it asked for, so a failure proves nothing. */
static void after_command(struct op *op, const struct child_result *result)
{
	if (result->exit_code)
		program_fail(op, ERR_UNSURE, result);
	else
		op_done(op);
}

static void shut_down(struct op *op)
{
	const struct wol *machine = op->machine;
	struct strings argv = { 0 };

	if (op->force) {
		op_fail(op, ERR_CONFIG, "Wake-on-LAN cannot cut the power");
		return;
	}
	VEC_EACH(word, &machine->shutdown)
		*VEC_ADD_IN(&op->arena, &argv) = fill_in(op, *word);
	program_run(op, argv, NULL, true, after_command);
}

const struct provider_type wol_provider = {
	.name = "wol",
	.keys = keys,
	.machine_keys = machine_keys,
	.state_size = sizeof(struct wol),
	.machine_size = sizeof(struct wol),
	.is_metal = true,
	.runs_programs = true,
	.lanes = 8,
	.open_group = open_inventory,
	.open_machine = open_machine,
	.list = list,
	.add = wake,
	.remove = shut_down,
};
