#include "sys/descriptors.h"

#include "base/mem.h"
#include "sys/os.h"

/* The standard streams, the lock, a file being written, and the pipes of a program being started.
 */
#define BASIC_NEEDS 12
#define MAX_IDLE_CONNECTIONS 16

static int reserved;

void descriptors_reserve(int count)
{
	reserved += count;
}

int descriptors_for_idle_connections(void)
{
	int share = 1 + os_descriptor_limit() / 32;

	return MIN(share, MAX_IDLE_CONNECTIONS);
}

int descriptors_spare(void)
{
	int spare =
		os_descriptor_limit() - BASIC_NEEDS - descriptors_for_idle_connections() - reserved;

	return MAX(spare, 0);
}
