# The Python environment for tests, the demo and the linters.
#
#   $(PYTHON)        the environment's interpreter
#   $(PYTHON_READY)  prerequisite: every test/requirements/*.txt is installed
#   $(DEMO_READY)    prerequisite: only what the lab itself needs is installed

HOST_PYTHON ?= python3
VENV := build/tools/venv
PYTHON := $(VENV)/bin/python

# Stamps are named after the content of the lists, so checkouts can share one environment.
requirements_stamp = $(VENV)/installed-$(firstword $(shell cat $(1) | cksum))

ALL_REQUIREMENTS := $(sort $(wildcard test/requirements/*.txt))
DEMO_REQUIREMENTS := test/requirements/lab.txt
PYTHON_READY := $(call requirements_stamp,$(ALL_REQUIREMENTS))
DEMO_READY := $(call requirements_stamp,$(DEMO_REQUIREMENTS))

$(PYTHON_READY):
	@$(HOST_PYTHON) test/requirements/install.py $(VENV) $@ $(ALL_REQUIREMENTS)

$(DEMO_READY):
	@$(HOST_PYTHON) test/requirements/install.py $(VENV) $@ $(DEMO_REQUIREMENTS)

.PHONY: tools
tools: $(PYTHON_READY)
	@PYTHONPATH=test $(PYTHON) -m lab.tools
