#include "provider/aws/query.h"

#include "base/str.h"
#include "provider/aws/account.h"

const char *aws_version_of(const char *service)
{
	if (str_eq(service, "ec2"))
		return "2016-11-15";
	return str_eq(service, "sts") ? "2011-06-15" : "2011-01-01";
}

void aws_call(struct op *op, const char *service, const char *action, const char *parameters,
	      struct rest_request request)
{
	const char *region = ((const struct aws *)op->provider->state)->region;

	request.method = "POST";
	request.url = op->provider->api_url ?
			      "/" :
			      op_printf(op, "https://%s.%s.amazonaws.com%s/", service, region,
					str_after(region, "cn-") ? ".cn" : "");
	request.body = op_printf(op, "Version=%s&Action=%s%s", aws_version_of(service), action,
				 parameters);
	request.content_type = "application/x-www-form-urlencoded; charset=utf-8";
	rest_send(op, &request);
}

const struct json *aws_result(const struct rest_reply *reply)
{
	const struct json *response = json_first(reply->body);

	JSON_EACH(member, response) {
		if (str_ends(json_key(member), "Result"))
			return member;
	}
	return response;
}
