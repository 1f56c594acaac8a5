/* settled.h - what must come to hold once the faults have stopped, judged from the world alone. */
#pragma once

#include "journal.h"

struct flaw {
	enum rule rule; /* RULE_NONE if all is well */
	char text[160];
};

struct flaw settled_find_flaw(void);
