#include "cli/cli.h"
int command_import(const struct arguments *arguments UNUSED) { return 1; }
