# The soak: `make soak SOAK_MINUTES=120`. Included by tests.mk.

.PHONY: soak

SOAK_MINUTES := 30
SOAK_WARM_UP := 6

soak:
	@packaging/packages install build demo test
	@$(SUBMAKE) -s all
	@$(ENVIRONMENT) tools
	@$(IN_TEST) $(TOOLS)/python tests/stress/soak.py --minutes $(SOAK_MINUTES) --warm-up $(SOAK_WARM_UP)
