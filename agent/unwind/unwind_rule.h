/* The unwind rule for each address of a module, which says where the caller's registers are. Most
 * are offsets from the CFA, the stack pointer's value at the call. A rule is looked up in
 * `.eh_frame` on first use, and then kept in the module. */
#pragma once

#include "agent/code/module.h"
#include "agent/unwind/stack_copy.h"

enum rule_kind {
    RULE_NONE,    /* no unwind information */
    RULE_SIMPLE,  /* the fields below say it all */
    RULE_GENERAL, /* is read anew at each use */
    RULE_SIGNAL,  /* all the registers lie in a row, `cfa_offset` above the stack pointer */
    RULE_ROOT,    /* the thread began here */
};

struct unwind_rule {
    /* Of the function. Without a rule: of the stretch of code that has none. */
    uint64_t start;
    int32_t cfa_offset;
    /* From the CFA; zero: still in its register. */
    int16_t saved[PRESERVED_COUNT], saved_return;
    uint8_t kind, cfa_register;
    bool is_signal_frame : 1;
    /* The function claims never to touch the stack. Assemblers say that of any function whose
     * author wrote only the opening and closing directives. */
    bool is_doubtful : 1;
    bool is_decoded : 1, ends_call : 1; /* address_ends_call keeps its answer here */
};

struct unwind_rule unwind_rule_at(struct module *module, uint64_t address);
/* Whether the next address is one that a call returns to. */
bool address_ends_call(struct module *module, uint64_t address);
bool address_starts_function(struct module *module, uint64_t address);
int16_t unwind_rule_saved_fp(const struct unwind_rule *rule);
/* Whether the caller's frame pointer is saved just below the return address. */
bool unwind_rule_has_frame_record(const struct unwind_rule *rule);

/* Finds the caller's registers by the rule, which must be that of `address`. */
bool unwind_rule_apply(const struct unwind_rule *rule, struct module *module, uint64_t address,
                       const struct stack_copy *stack, const struct registers *callee,
                       struct registers *caller);
