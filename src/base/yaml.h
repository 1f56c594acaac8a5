/* yaml.h - the YAML that people and Kubernetes' tools write, JSON included, read as JSON values. */
#pragma once

#include "base/json.h"

/* Exactly one document. Errors name the line and never quote a value, which may be a secret. */
const struct json *yaml_parse(struct arena *arena, const char *text, size_t length,
			      struct err *err);

/* Each document that is not empty, in turn, freed on return. A result of -1 stops the reading. */
typedef int yaml_document_fn(void *user, const struct json *document, struct err *err);
int yaml_each(const char *text, size_t length, yaml_document_fn *on_document, void *user,
	      struct err *err);
