/* layout.h - the configuration file, and the edits that people make to it. */
#pragma once

#include "base/buf.h"
#include "world.h"

void layout_write(struct buf *out, const struct daemon *reader);
/* Gives the pool a group of the same name, in the right cluster. */
void layout_add(struct pool *pool);

bool layouts_are_same(const struct layout *a, const struct layout *b);

/* These change the file; layout_announce tells the daemons. */
void layout_rename_group(int pool);
void layout_rename_providers(void);
void layout_swap_pool(void);	    /* the cheap group's, for the spare one or back */
void layout_swap_cluster(int pool); /* for the other one */
void layout_remove_group(int pool);
void layout_move_server(int server); /* to the rack's other group */
void layout_put_back(int pool);	     /* under a new name */
void layout_revert(void);
void layout_announce(bool by_restart);
