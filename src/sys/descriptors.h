/* descriptors.h - who may count on how many of the process's descriptors. */
#pragma once

/* Sets some aside for a lasting need. A negative count gives them back. */
void descriptors_reserve(int count);
int descriptors_for_idle_connections(void);
/* What is left for asking providers. */
int descriptors_spare(void);
