/*
 * handover.h - what one leader leaves for the next. Removals are on their Nodes; orders have no
 * Node yet, so they are noted on the Lease before they are sent.
 */
#pragma once

#include "fleet/cluster.h"

void handover_write(struct cluster *cluster);
/* Does its work once each time that the Lease has been taken. */
void handover_read(struct cluster *cluster);
/* After matching: makes a machine for each Node that we marked and whose machine no list has. */
void handover_adopt_marked(struct cluster *cluster);
/* Whatever waits to be ordered, or ordered again, is not. What may have left stays counted. */
void handover_drop_orders(struct group *group);
