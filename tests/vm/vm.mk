# The arm64 build, which tests/vm boots. Included by tests.mk.

.PHONY: arm64 arm64-programs arm64-tidy lint-arm64

# As the newer distributions build: return addresses are signed, and branch targets marked.
PROTECTED := -mbranch-protection=standard
FOR_ARM64 := BUILD=$(BUILD)/arm64 SYSROOT=$(CACHE)/arm64 TRIPLET=aarch64-linux-gnu
CROSS_TOOLS := CC='aarch64-linux-gnu-gcc --sysroot=$(CACHE)/arm64 $(PROTECTED)' AR=aarch64-linux-gnu-ar
# Those in which the compiler sees other code there.
ARM64_SOURCES := $(addprefix agent/unwind/,emulate.c unwind_rule.c step.c unwinder.c) \
	agent/arch/arm64.c agent/poll/thread_clock.c
IF_FETCHED := $(ENVIRONMENT) arm64 && [ ! -e $(CACHE)/arm64/recipe ] ||

arm64:
	@packaging/packages install build vm
	@$(IF_FETCHED) $(SUBMAKE) -s $(FOR_ARM64) $(CROSS_TOOLS) CFLAGS=-O1 arm64-programs

lint-arm64:
	@$(IF_FETCHED) $(MAKE) -s $(FOR_ARM64) arm64-tidy

arm64-programs: all $(addprefix $(BUILD)/,jobs/chains jobs/waits jobs/cuda/launches \
	jobs/steps/libtorch_cpu.so unit/test_unwinder unit/test_fde_rules)

arm64-tidy:
	clang-tidy --quiet $(ARM64_SOURCES) -- --target=$(TRIPLET) --sysroot=$(SYSROOT) $(C_OPTIONS) \
		-fno-caret-diagnostics
	clang-tidy --quiet bpf/scheduler.bpf.c bpf/probes/calls.bpf.c -- $(BPF_OPTIONS) -fno-caret-diagnostics
