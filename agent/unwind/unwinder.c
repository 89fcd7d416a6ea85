#include "agent/unwind/unwinder.h"

#include "agent/unwind/caller_cache.h"
#include "agent/unwind/uprobes.h"
#include "common/text.h"

#define RESUME_ATTEMPTS_MAX 48
/* The root and the C library's start-up frames each call the next only once, so no earlier callee
 * of theirs can have left frames behind. That vouches for as many frames as this. */
#define START_UP_FRAMES 3

static void add_frame(struct native_stack *stack, const struct position *position)
{
    const struct unwind_rule *rule = &position->rule;
    /* A signal frame's rules begin a byte early, for the sake of unwinders that look there. */
    uint64_t address =
        position->address + (rule->is_signal_frame && position->registers.after_call);
    uint64_t start = !rule->is_signal_frame      ? rule->start
                     : rule->kind == RULE_SIGNAL ? address
                                                 : rule->start + 1;
    stack->frames[stack->count++] = (struct native_frame){
        .kind = !position->module         ? NATIVE_UNKNOWN
                : rule->kind == RULE_NONE ? NATIVE_REGION
                                          : NATIVE_FUNCTION,
        .module = position->module,
        .address = address,
        .start = start < address ? start : address,
        .bias = position->bias,
        .sp = position->registers.value[REGISTER_SP],
    };
}

/* Adds frames for as long as each step is exact, and leaves `position` at the last one unless that
 * is the root. */
static bool walk(const struct unwind_input *input, struct position *position,
                 struct native_stack *stack)
{
    struct position other, *callee = position, *caller = &other;
    bool at_root = false;
    for (size_t next_climb = 0; stack->count < NATIVE_FRAMES_MAX;) {
        size_t count = stack->count;
        if (input->callers && callee->registers.after_call && count >= next_climb) {
            if (caller_cache_climb(input->callers, input, callee, stack))
                return true;
            /* What stopped it may need any register, so we go there step by step. */
            next_climb = stack->count + 1;
            stack->count = count;
        }
        add_frame(stack, callee);
        at_root = position_is_root(input, callee);
        if (at_root || !position_step(input, callee, caller))
            break;
        struct position *done = callee;
        callee = caller;
        caller = done;
    }
    *position = *callee;
    return at_root;
}

static bool calls_directly(const struct unwind_input *input, const struct native_frame *caller,
                           const struct native_frame *callee)
{
    return callee->kind == NATIVE_FUNCTION &&
           call_destination(input, caller->module, caller->bias, caller->address + 1) ==
               callee->bias + callee->start;
}

static bool holds_live_address(const struct unwind_input *input, const struct native_frame *frame)
{
    return (frame->module->described.flags & RING_MODULE_INTERPRETER) &&
           frame[0].sp <= input->live_address && input->live_address < frame[1].sp;
}

static bool is_c_library(const struct module *module)
{
    const char *name = text_basename(module->described.path);
    return text_starts_with(name, "libc.so") || text_starts_with(name, "libc-") ||
           text_starts_with(name, "libpthread");
}

static bool is_start_up(const struct native_stack *stack, size_t index)
{
    const struct native_frame *frames = stack->frames;
    size_t root = stack->count - 1;
    return index == root || (root - index < START_UP_FRAMES && is_c_library(frames[index].module));
}

/* The frames from `first` on began at a guess and reached the root. Their inner end may be the
 * remains of calls that have returned. Returns the innermost frame that is sure to be running. */
static size_t first_certain(const struct unwind_input *input, const struct native_stack *stack,
                            size_t first)
{
    const struct native_frame *frames = stack->frames;
    size_t certain = first;
    while (certain < stack->count - 1 && !holds_live_address(input, &frames[certain]))
        certain++;
    for (; certain > first; certain--) {
        size_t callee = certain - 1;
        /* A stray copy of a return address can happen to line up with a start-up frame, but it
         * has no callee of its own to agree with. */
        bool is_backed =
            is_start_up(stack, callee) ||
            (callee > first && calls_directly(input, &frames[callee], &frames[callee - 1]));
        if (!(is_start_up(stack, certain) && is_backed) &&
            !calls_directly(input, &frames[certain], &frames[callee]))
            break;
    }
    return certain;
}

/* With a link register, a frame pointer leads to the frame's record: the caller's frame pointer and
 * the return address. Gives the stack pointer that goes with that, or its highest possible value.
 */
static uint64_t sp_by_record(const struct position *position)
{
    const struct unwind_rule *rule = &position->rule;
    if (!unwind_rule_has_frame_record(rule) ||
        !register_is_known(&position->registers, REGISTER_FP))
        return 0;
    uint64_t record = position->registers.value[REGISTER_FP];
    return rule->cfa_register == REGISTER_SP ? record + WORD - rule->saved_return - rule->cfa_offset
                                             : record;
}

/* Where code keeps frame pointers, the caller's lies just below its return address. With a link
 * register the two may be anywhere in the callee's frame, so we go by the caller's own record, if
 * the next one agrees. */
static bool place_guess(const struct unwind_input *input, uint64_t slot, struct position *guess)
{
    register_load(&guess->registers, REGISTER_FP, &input->stack, slot - WORD);
    if (!HAS_LINK_REGISTER || guess->rule.kind == RULE_ROOT)
        return true;
    struct position next;
    register_set(&guess->registers, REGISTER_SP, sp_by_record(guess));
    return sp_by_record(guess) > slot && position_step(input, guess, &next) &&
           (next.rule.kind == RULE_ROOT || next.rule.cfa_register == REGISTER_FP ||
            sp_by_record(&next) == next.registers.value[REGISTER_SP]);
}

/* The last resort: looks above a frame that we cannot leave for a return address that leads to the
 * root, and keeps what is certain of that chain, after a gap. */
static bool resume(const struct unwind_input *input, const struct registers *stuck,
                   struct native_stack *stack)
{
    size_t gap = stack->count, first = gap + 1;
    uint64_t slot = stuck->value[REGISTER_SP], word;
    for (int tried = 0; first < NATIVE_FRAMES_MAX && tried < RESUME_ATTEMPTS_MAX &&
                        stack_copy_word(&input->stack, slot, &word);
         slot += WORD) {
        struct position guess;
        if (!position_suppose(input, word, slot + WORD, &guess) ||
            !place_guess(input, slot, &guess))
            continue;
        tried++;
        stack->count = first;
        if (!walk(input, &guess, stack))
            continue;
        size_t certain = first_certain(input, stack, first), kept = stack->count - certain;
        memmove(&stack->frames[first], &stack->frames[certain], kept * sizeof(stack->frames[0]));
        stack->frames[gap] =
            (struct native_frame){.kind = NATIVE_GAP, .sp = stuck->value[REGISTER_SP]};
        stack->count = first + kept;
        return true;
    }
    stack->count = gap;
    return false;
}

/* The kernel sets a handler's registers one by one, so a sample may have only one of its counter
 * and its stack pointer. */
static bool is_halfway_to_handler(const struct unwind_input *input, const struct position *position)
{
    uint64_t sp = HANDLER_STACK(position->registers.value);
    return input->is_in_kernel && sp &&
           (sp != position->registers.value[REGISTER_SP] ||
            (position->rule.kind != RULE_NONE && position->address != position->rule.start));
}

void unwind(const struct unwind_input *input, struct native_stack *stack)
{
    stack_copy_prefetch(&input->stack);
    struct position position = {.registers = input->registers};
    undo_probe_in_progress(input, &position.registers);
    position_locate(input, &position);
    stack->count = 0;
    bool is_torn = is_halfway_to_handler(input, &position);
    if (is_torn)
        add_frame(stack, &position);
    stack->reaches_root = (!is_torn && walk(input, &position, stack)) ||
                          position_is_about_to_be_root(&position) ||
                          (!input->may_span_stacks && resume(input, &position.registers, stack));
}
