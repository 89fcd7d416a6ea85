/* What a function's `.eh_frame` record says about one of its instructions. libdw could tell us, but
 * it allocates for whatever register a record names, and trusts a file not to change. */
#pragma once

#include "agent/arch/arch.h"
#include "agent/code/fde_index.h"

/* How to find what a register held in the caller. */
enum recovery {
    RECOVER_UNTOUCHED,
    RECOVER_NEVER,
    RECOVER_AT_OFFSET, /* it is saved `number` bytes from the CFA */
    RECOVER_AS_OFFSET, /* it is that very address */
    RECOVER_FROM_REGISTER,
    RECOVER_AT_EXPRESSION,
    RECOVER_AS_EXPRESSION,
};

struct register_rule {
    uint32_t recovery, size; /* of the expression */
    union {
        int64_t number;
        const uint8_t *expression;
    };
};

/* Expressions are borrowed from the file. */
struct fde_rules {
    uint64_t cfa_register;
    int64_t cfa_offset;
    struct span cfa_expression; /* if it has data, it replaces those two */
    struct register_rule of[REGISTER_COUNT];
    bool hold_throughout; /* the function */
};

/* Fails if the record is malformed or beyond reason. */
bool fde_rules_at(const struct fde *fde, uint64_t address, struct fde_rules *rules);
