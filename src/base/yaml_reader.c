#include "base/yaml_reader.h"

#include "base/str.h"

int yaml_fail(struct yaml_reader *r, const char *cause)
{
	int line = 1;

	for (const char *at = r->text; at < r->at; at++)
		line += *at == '\n';
	return err_set(r->err, ERR_INVALID, "line %d: %s", line, cause);
}

bool yaml_is_gap(char c)
{
	return !c || c == ' ' || c == '\n' || c == '\t';
}

bool yaml_is_document_mark(const struct yaml_reader *r, const char *at)
{
	return (at == r->text || at[-1] == '\n') &&
	       (str_after(at, "---") || str_after(at, "...")) && yaml_is_gap(at[3]);
}
