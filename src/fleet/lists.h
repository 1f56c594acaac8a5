/* lists.h - asking a provider what a group's next machine would be, and which it has. */
#pragma once

#include "fleet/link.h"

/* Each starts what is due, and sees to a tick for what is not. */
void lists_ask_description(struct group *group);
void lists_ask_provider(struct group *group);
void lists_ask_controllers(struct group *group);

/* Drops the questions that are out. They are asked again at the next tick. */
void lists_cancel(struct group *group);
/* Someone else may have changed anything: nothing is sent until it has been listed again. */
void lists_distrust(struct group *group);
