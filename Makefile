# `make` builds build/burstd. Each file in mk/ holds the rules for one job; docs/installing.md and
# docs/testing.md list the targets and variables.

MAKEFLAGS += --no-builtin-rules --no-print-directory
.DEFAULT_GOAL := all
.DELETE_ON_ERROR:

# These two define variables that the others use in their prerequisites.
MK_FIRST := mk/build.mk $(wildcard mk/tools.mk)
include $(MK_FIRST) $(filter-out $(MK_FIRST),$(sort $(wildcard mk/*.mk)))
