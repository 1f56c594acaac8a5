/* The build defines PROVIDERS as X(name) for each provider that it includes. */
#include "provider/registry.h"

#include "base/str.h"

#define X(name) extern const struct provider_type name##_provider;
PROVIDERS
#undef X

#define X(name) &name##_provider,
const struct provider_type *const provider_types[] = { PROVIDERS NULL };

const struct provider_type *provider_type_named(const char *name)
{
	const struct provider_type *const *type = provider_types;

	while (*type && !str_eq_nocase((*type)->name, name))
		type++;
	return *type;
}
