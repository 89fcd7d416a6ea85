/* The unwinder, on any registers, stack, code and rules. The parts are: the registers; the stack;
 * bytes for the decoders alone; and a library, which is also mapped as code without a file. */
#include "tests/fuzz/arm64_decoder.h"
#include "tests/fuzz/instruction_check.h"

#include "agent/unwind/caller_cache.h"
#include "agent/unwind/unwind_rule.h"
#include "agent/unwind/unwinder.h"

#define LIBRARY 0x550000000000
#define STACK 0x7f0000000000
#define STACK_WORDS_MAX 512
#define SEED_WORDS 48

/* A word is given in two bytes, the top two bits of which tell what it points into. With
 * both set it is a small number. */
enum {
    IN_LIBRARY = 0 << 14,
    IN_BARE_CODE = 1 << 14,
    IN_STACK = 2 << 14,
    OFFSET_MASK = (1 << 14) - 1,
};

static uint64_t take_word(struct cursor *part)
{
    static const uint64_t bases[] = {LIBRARY, MEMORY_START, STACK, -(uint64_t)(OFFSET_MASK / 2)};
    uint64_t word = cursor_uint(part, 2);
    return bases[word >> 14] + (word & OFFSET_MASK);
}

static void take_thread(struct unwind_input *input, struct cursor part)
{
    uint64_t flags = cursor_uint(&part, 1);
    input->is_main_stack = flags & 1;
    input->may_span_stacks = flags & 2;
    input->is_in_kernel = flags & 4;
    register_set(&input->registers, REGISTER_PC, take_word(&part));
    register_set(&input->registers, REGISTER_SP, take_word(&part));
    for (unsigned number = 0; !(flags & 8) && number < REGISTER_COUNT; number++)
        if (!register_is_known(&input->registers, number))
            register_set(&input->registers, number, take_word(&part));
    input->live_address = part.left ? take_word(&part) : 0;
    if (!part.left)
        return;
    struct capture_probes *probes = &input->probes;
    probes->trampoline = take_word(&part);
    probes->step_copy = take_word(&part);
    probes->step_origin = take_word(&part);
    for (; part.left && probes->count < CAPTURE_RETURN_PROBES; probes->count++) {
        probes->pending[probes->count].slot = take_word(&part);
        probes->pending[probes->count].address = take_word(&part);
    }
}

static struct span take_stack(struct cursor part)
{
    size_t count = part.left / 2 < STACK_WORDS_MAX ? part.left / 2 : STACK_WORDS_MAX;
    uint64_t *words = alloc_zeroed(count * sizeof(*words));
    for (size_t i = 0; i < count; i++)
        words[i] = take_word(&part);
    return span_of(words, count * sizeof(*words));
}

static struct module *map_code(struct address_space *space, struct module_set *modules,
                               uint64_t start)
{
    struct code_mapping mapping = {.start = start, .end = start + OFFSET_MASK + 1, .path = ""};
    AUTO_MAPPER struct mapper mapper = {.tid = space->pid};
    return address_space_map(space, modules, &mapper, &mapping)->module;
}

static void check_frames(struct address_space *space, const struct native_stack *stack)
{
    require(stack->count >= 1 && stack->count <= NATIVE_FRAMES_MAX);
    for (const struct native_frame *frame = stack->frames; frame < stack->frames + stack->count;
         frame++) {
        bool has_code = frame->kind == NATIVE_FUNCTION || frame->kind == NATIVE_REGION;
        require(has_code == (frame->module != NULL));
        require(frame->kind != NATIVE_GAP || (frame > stack->frames && stack->reaches_root));
        if (!has_code)
            continue;
        /* A signal frame's address is the one after that which was looked up. */
        uint64_t address = frame->bias + frame->address;
        const struct mapping *mapping = address_space_find(space, address);
        mapping = mapping ? mapping : address_space_find(space, address - 1);
        require(mapping && mapping->module == frame->module && frame->start <= frame->address);
    }
}

static bool is_same_frame(const struct native_frame *a, const struct native_frame *b)
{
    return a->kind == b->kind && a->module == b->module && a->address == b->address &&
           a->start == b->start && a->bias == b->bias && a->sp == b->sp;
}

/* The quick way finds the same frames, both as it learns the callers and once it knows them. */
static size_t unwind_each_way(struct unwind_input input)
{
    static struct native_stack plain, quick;
    unwind(&input, &plain);
    check_frames(input.space, &plain);
    struct caller_cache callers = {0};
    input.callers = &callers;
    for (int round = 0; round < 2; round++) {
        unwind(&input, &quick);
        require(plain.count == quick.count && plain.reaches_root == quick.reaches_root);
        for (size_t i = 0; i < plain.count; i++)
            require(is_same_frame(&plain.frames[i], &quick.frames[i]));
    }
    caller_cache_deinit(&callers);
    return plain.count;
}

static bool run(struct span bytes)
{
    struct cursor parts = cursor_over(bytes);
    struct module_set modules = {0};
    struct address_space space = {.pid = NO_PID};
    struct unwind_input input = {.space = &space, .stack.address = STACK};
    take_thread(&input, cursor_over(part_take(&parts)));
    input.stack.bytes = take_stack(cursor_over(part_take(&parts)));
    struct span code = part_take(&parts), image = image_take(&parts);
    code.size = code.size < 64 ? code.size : 64;
    check_decoding(code, 1);
    arm64_check_decoding(code);

    scratch_set_memory(image);
    map_code(&space, &modules, MEMORY_START);
    struct module *library = map_code(&space, &modules, LIBRARY);
    library->elf = elf_file_from_memory(image);
    library->described.flags |= RING_MODULE_INTERPRETER;
    size_t count = unwind_each_way(input);

    address_space_clear(&space);
    module_set_deinit(&modules);
    scratch_set_memory((struct span){0});
    free((void *)image.data);
    free((void *)input.stack.bytes.data);
    return count > 1;
}

/* The thread stands at `pc`, and wherever it looks for a return address it finds `caller`. */
static void add_seed(struct seeds *seeds, uint16_t pc, uint16_t caller, struct span image)
{
    struct buffer *input = seeds_add(seeds);
    buffer_add(input, "\1", 1);
    buffer_add(input, (uint16_t[]){pc, IN_STACK + 16}, 4);
    for (int i = 0; i < REGISTER_COUNT; i++)
        buffer_add(input, &(uint16_t){IN_STACK + 64}, 2);
    part_end(input);
    for (int i = 0; i < SEED_WORDS; i++)
        buffer_add(input, &caller, 2);
    part_end(input);
    /* arm64's stp x29, x30, [sp, #-16]!; mov x29, sp; and a stub's adrp, ldr, add and br. */
    buffer_add(input,
               (uint32_t[]){0xa9bf7bfd, 0x910003fd, 0x90000010, 0xf9400211, 0x91000210, 0xd61f0220},
               24);
    part_add(input, image.data + (pc & OFFSET_MASK), 8);
    image_add(input, image);
    if (!run(buffer_span(input)))
        buffer_deinit(&seeds->inputs.items[--seeds->inputs.count]);
}

static void make_seeds(struct seeds *seeds)
{
    struct module module = {.elf = elf_file_from_memory(sample_library())};
    GElf_Shdr text, rules;
    require(elf_file_section(module.elf, ".text", &text) &&
            elf_file_section(module.elf, ".eh_frame", &rules));
    uint64_t root = symbols_address_of(module.elf, "root"), loaded = rules.sh_addr + rules.sh_size;
    while (!address_ends_call(&module, root++))
        require(root < loaded);
    for (uint64_t at = text.sh_addr; at < text.sh_addr + text.sh_size; at++) {
        if (!address_ends_call(&module, at))
            continue;
        /* Without section headers the file is smaller; with them it can do without its index. */
        struct span image = span_of(sample_library().data, at % 8 ? loaded : sample_library().size);
        add_seed(seeds, IN_LIBRARY + at + 1, IN_LIBRARY + root, image);
        add_seed(seeds, IN_BARE_CODE + at + 1, IN_LIBRARY + root, image);
    }
    require(seeds->inputs.count > 10);
    module_shed(&module);
    elf_file_destroy(module.elf);
}

const struct fuzz_target unwind_target = {"unwind", make_seeds, run, .rounds = 1000};
