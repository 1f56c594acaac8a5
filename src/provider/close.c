#include "provider/close.h"

#include "provider/op.h"

void provider_close(struct provider *provider)
{
	for (size_t i = provider->ops.count; i-- > 0;)
		op_cancel(provider->ops.items[i]);
	VEC_FREE(&provider->ops);
	reply_cache_clear(&provider->cache);
	if (provider->type && provider->type->close)
		provider->type->close(provider);
	tls_config_release(provider->tls);
}
