# The cases of tests/unit/test_findings.c, and the language that they share with write_ring.

$(BUILD)/unit/test_findings: $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard tests/findings/*.c))
$(BUILD)/unit/test_findings $(BUILD)/tools/write_ring: $(BUILD)/obj/tests/unit/ring_script.o
