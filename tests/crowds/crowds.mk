# The limits that take thousands of threads, processes or files to pass. Included by tests.mk.

.PHONY: crowds

crowds:
	@packaging/packages install build demo test
	@$(SUBMAKE) -s all test-programs
	@$(ENVIRONMENT) tools
	$(PYTEST) tests/crowds/test_crowds.py

test-programs: $(BUILD)/jobs/crowd

$(BUILD)/jobs/crowd: tests/jobs/crowd.c
$(BUILD)/jobs/crowd: JOB_EXTRA := -static
