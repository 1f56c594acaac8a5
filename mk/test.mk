# Running the tests.

# `make unit T=json` links only the files with "json" in their name, if there are any.
UNIT_MATCHES := $(foreach name,$(UNIT_SOURCES:test/unit/%.c=%),\
	$(if $(findstring $(T),$(name)),build/san/units/$(name)))

.PHONY: unit pytest
unit: $(or $(strip $(UNIT_MATCHES)),build/san/unit)
	$(Q)status=0; for program in $^; do $$program $(T) || status=1; done; exit $$status

pytest: $(PYTHON_READY)
	$(Q)$(PYTHON) -m pytest $(T)
