#include "net/proxy.h"

#include <string.h>

#include "base/base64.h"
#include "base/str.h"
#include "sys/os.h"
#include "sys/secret.h"

static bool in_network(const struct address *address, char *network_text)
{
	char *slash = strchr(network_text, '/');
	struct address network;
	int64_t bits;

	*slash = '\0';
	if (!address_parse(&network, network_text) || network.length != address->length ||
	    !str_to_int(slash + 1, &bits) || bits < 0 || bits > (int64_t)address->length * 8)
		return false;
	for (int i = 0; i < bits; i++) {
		if ((address->bytes[i / 8] ^ network.bytes[i / 8]) & 0x80 >> i % 8)
			return false;
	}
	return true;
}

static bool entry_exempts(char *entry, const struct host_port *server)
{
	bool subdomains_only;
	struct address address;
	struct host_port named;
	struct err ignored;
	size_t extra;

	if (str_eq(entry, "*"))
		return true;
	if (strchr(entry, '/'))
		return address_parse(&address, server->host) && in_network(&address, entry);
	entry += *entry == '*';
	subdomains_only = *entry == '.';
	if (host_port_parse(&named, entry + subdomains_only, server->port, &ignored) < 0 ||
	    named.port != server->port || !str_ends(server->host, named.host))
		return false;
	extra = strlen(server->host) - strlen(named.host);
	return extra ? server->host[extra - 1] == '.' : !subdomains_only;
}

static bool proxy_exempts(const char *no_proxy, const struct host_port *server)
{
	struct arena arena = { 0 };
	struct strings entries = str_split(&arena, no_proxy, ',');
	bool exempt = host_is_loopback(server->host);

	VEC_EACH(entry, &entries)
		exempt = exempt || entry_exempts((char *)*entry, server);
	arena_free(&arena);
	return exempt;
}

const char *proxy_for(const struct host_port *server)
{
	const char *proxy = str_or(os_getenv("HTTPS_PROXY"), os_getenv("https_proxy"));
	const char *no_proxy = str_or(os_getenv("NO_PROXY"), os_getenv("no_proxy"));

	return str_empty(proxy) || proxy_exempts(no_proxy, server) ? NULL : proxy;
}

void buf_authority(struct buf *out, const struct host_port *server, uint16_t usual_port)
{
	buf_printf(out, strchr(server->host, ':') ? "[%s]" : "%s", server->host);
	if (server->port != usual_port)
		buf_printf(out, ":%u", server->port);
}

static void add_credentials(struct buf *request, const char *userinfo)
{
	struct buf plain = { 0 };

	for (const char *at = userinfo; *at; at++) {
		int64_t escaped = *at == '%' ? hex_number(at + 1, 2) : -1;

		buf_putc(&plain, (char)(escaped < 0 ? *at : escaped));
		at += escaped < 0 ? 0 : 2;
	}
	secret_note(str_after_last(plain.data, ':'));
	buf_puts(request, "Proxy-Authorization: Basic ");
	base64_encode(request, plain.data, plain.length);
	buf_puts(request, "\r\n");
	buf_free(&plain);
}

int proxy_prepare(const char *proxy_url, const struct host_port *server, struct host_port *proxy,
		  struct buf *request, struct err *err)
{
	struct buf text = { 0 };
	struct url url;
	int result;

	buf_printf(&text, "%s%s", str_has(proxy_url, "://") ? "" : "http://", proxy_url);
	if (str_after_nocase(text.data, "http://"))
		result = url_parse(&url, text.data, err);
	else
		result = err_set(err, ERR_CONFIG, "only an http:// proxy is supported");
	buf_free(&text);
	if (result < 0)
		return err_wrap(err, "the proxy's URL");
	*proxy = url.server;
	buf_authority(&text, server, 0);
	buf_printf(request, "CONNECT %s HTTP/1.1\r\nHost: %s\r\n", text.data, text.data);
	if (*url.userinfo)
		add_credentials(request, url.userinfo);
	buf_puts(request, "\r\n");
	buf_free(&text);
	return 0;
}
