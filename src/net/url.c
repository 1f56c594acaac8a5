#include "net/url.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <string.h>

#include "base/buf.h"
#include "base/str.h"

bool address_parse(struct address *address, const char *text)
{
	address->length = strchr(text, ':') ? 16 : 4;
	return inet_pton(address->length == 4 ? AF_INET : AF_INET6, text, address->bytes) == 1;
}

bool host_is_loopback(const char *host)
{
	static const uint8_t loopback6[16] = { [15] = 1 };
	struct address address;

	if (!address_parse(&address, host))
		return str_eq(host, "localhost");
	if (address.length == 4)
		return address.bytes[0] == 127;
	return memcmp(address.bytes, loopback6, sizeof(loopback6)) == 0;
}

int host_port_parse(struct host_port *to, const char *text, uint16_t usual_port, struct err *err)
{
	bool bracketed = *text == '[';
	bool bare_ipv6 = !bracketed && strchr(text, ':') != strrchr(text, ':');
	const char *host = text + bracketed;
	size_t length = bare_ipv6 ? strlen(host) : strcspn(host, bracketed ? "]" : ":");
	const char *rest = host + length;
	int64_t port = usual_port;

	if (!length || length >= sizeof(to->host) || (bracketed && *rest++ != ']'))
		return err_set(err, ERR_CONFIG, "expected a host name or an address");
	str_copy(to->host, length + 1, host);
	for (const char *c = str_lower(to->host); *c; c++) {
		if (!isalnum((unsigned char)*c) && !strchr("-._:", *c))
			return err_set(err, ERR_CONFIG,
				       "the host name holds a character that none may");
	}
	if ((*rest && (*rest != ':' || !str_to_int(rest + 1, &port))) || port < 1 || port > 65535)
		return err_set(err, ERR_CONFIG, "expected a port from 1 to 65535 after the host");
	to->port = (uint16_t)port;
	return 0;
}

int url_parse(struct url *url, const char *text, struct err *err)
{
	const char *secure = str_after_nocase(text, "https://");
	const char *rest = secure ? secure : str_after_nocase(text, "http://");
	char authority[sizeof(url->userinfo) + sizeof(url->server.host)];
	char *host;

	if (!rest)
		return err_set(err, ERR_CONFIG, "expected a URL that starts with https://");
	*url = (struct url){ .secure = secure != NULL, .target = rest + strcspn(rest, "/?") };
	for (const char *c = rest; *c; c++) {
		if (!isgraph((unsigned char)*c))
			return err_set(err, ERR_CONFIG,
				       "the URL holds a space or a special character");
	}
	if ((size_t)(url->target - rest) >= sizeof(authority))
		return err_set(err, ERR_CONFIG, "the URL's host is too long");
	str_copy(authority, (size_t)(url->target - rest) + 1, rest);
	host = strrchr(authority, '@');
	if (host) {
		*host++ = '\0';
		str_copy(url->userinfo, sizeof(url->userinfo), authority);
	}
	return host_port_parse(&url->server, host ? host : authority, secure ? 443 : 80, err);
}

bool url_same_origin(const char *a, const char *b)
{
	struct url first;
	struct url second;
	struct err ignored;

	return url_parse(&first, a, &ignored) == 0 && url_parse(&second, b, &ignored) == 0 &&
	       first.secure == second.secure && first.server.port == second.server.port &&
	       str_eq(first.server.host, second.server.host);
}

static void add_segment(struct buf *url, const char *text)
{
	/* These two would climb the path. */
	if (str_eq(text, ".") || str_eq(text, ".."))
		buf_puts(url, "%252E");
	else
		buf_url_escape(url, str_or(text, ""));
}

char *url_format(struct arena *arena, const char *format, ...)
{
	struct buf url = { 0 };
	va_list args;

	va_start(args, format);
	for (const char *at = format; *at; at++) {
		if (*at != '%')
			buf_putc(&url, *at);
		else if (*++at == 's')
			add_segment(&url, va_arg(args, const char *));
		else if (*at == 'r')
			buf_puts(&url, va_arg(args, const char *));
		else
			buf_printf(&url, "%d", va_arg(args, int));
	}
	va_end(args);
	return buf_finish(&url, arena);
}
