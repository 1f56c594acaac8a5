/* aws.h - what the sources of the AWS provider share. */
#pragma once

#include "provider/rest.h"

enum credential_source {
	SOURCE_AUTO,
	SOURCE_ENVIRONMENT,
	SOURCE_FILE,
	SOURCE_WEB_IDENTITY,
	SOURCE_CONTAINER,
	SOURCE_INSTANCE,
};

struct aws_key {
	char *id, *secret, *token;
};

struct aws {
	const char *region;
	enum credential_source source;
	const char *credentials_file, *profile;
	const char *role_arn, *token_file;
	const char *metadata_url;
	struct aws_key key;
};

/* One call of a Query API. `parameters` are form-encoded, each after an ampersand. */
void aws_call(struct op *op, const char *service, const char *action, const char *parameters,
	      struct rest_request request);
/* What lies inside <ActionResponse><ActionResult>, or for EC2 inside <ActionResponse>. */
const struct json *aws_result(const struct rest_reply *reply);

/* sigv4.c. Adds the date, the token and the signature. */
void sigv4_sign(struct rest_message *message, const struct aws_key *key, const char *region,
		const char *service, int64_t unix_ms, struct arena *arena);

/* credentials.c */
int aws_open_credentials(struct aws *aws, struct arena *arena, struct err *err);
void aws_renew(struct op *op);

/* describe.c */
void aws_describe_group(struct op *op, const struct json *group);
