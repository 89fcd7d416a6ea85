/* For the processor that arch.h was included for. */
#pragma once

#include "agent/arch/arch.h"
#include "tests/fuzz/fuzz.h"

#define CODE_ADDRESS 0x1000

/* Whatever the decoder says can be played on a row of registers. */
static inline void check_decoding(struct span code, size_t step)
{
    struct instruction found;
    for (size_t at = 0; at < code.size; at += step) {
        arch_signal_frame(code, at);
        size_t size = code.size - at < CALL_MAX ? code.size - at : CALL_MAX;
        if (arch_decode_call_before(span_of(code.data + at, size), CODE_ADDRESS, &found))
            require(found.flow == FLOW_CALL && found.length <= size);
        if (!arch_decode(code, at, CODE_ADDRESS + at, &found))
            continue;
        require(found.length && found.length <= code.size - at);
        require(found.effect_count <= COUNT_OF(found.effects));
        for (struct effect *effect = found.effects; effect < found.effects + found.effect_count;
             effect++) {
            require(effect->to < REGISTER_COUNT || effect->to == REGISTER_NONE);
            require(effect->from < REGISTER_COUNT || effect->from == REGISTER_NONE);
        }
    }
}
