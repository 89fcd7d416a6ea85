# The arm64 build, which tests/vm boots. Included by tests.mk.

.PHONY: arm64 arm64-programs arm64-tidy lint-arm64

# As the newer distributions build: return addresses are signed, and branch targets marked.
PROTECTED := -mbranch-protection=standard
FOR_ARM64 = BUILD=$(BUILD)/arm64 SYSROOT=$(CACHE)/arm64 AR=aarch64-linux-gnu-ar \
	CC='aarch64-linux-gnu-gcc --sysroot=$(CACHE)/arm64 $(PROTECTED)' CFLAGS=-O1
# Those that say something different there.
ARM64_SOURCES := agent/unwind/arm64.c agent/unwind/emulate.c agent/unwind/sites.c

arm64 lint-arm64:
	@packaging/packages install build vm
	@$(ENVIRONMENT) arm64
	@if [ -e $(CACHE)/arm64/recipe ]; then \
		$(SUBMAKE) -s $(FOR_ARM64) $(if $(filter lint-%,$@),arm64-tidy,arm64-programs); fi

arm64-programs: all $(addprefix $(BUILD)/,jobs/chains jobs/waits jobs/cuda/launches unit/test_unwinder)

arm64-tidy:
	clang-tidy --quiet $(ARM64_SOURCES) -- --target=$(TRIPLET) --sysroot=$(SYSROOT) $(C_OPTIONS) \
		-fno-caret-diagnostics
	clang-tidy --quiet bpf/scheduler.bpf.c bpf/probes/calls.bpf.c -- $(BPF_OPTIONS) -fno-caret-diagnostics
