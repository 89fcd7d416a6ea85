#include "agent/unwind/instructions.h"

#define PADDING_MAX 64

struct excerpt {
    uint8_t bytes[INSTRUCTION_MAX + 2 * INSTRUCTION_CONTEXT];
    size_t size, at;
};

static struct excerpt read_around(struct module *module, uint64_t address)
{
    for (struct excerpt code = {.at = INSTRUCTION_CONTEXT};; code.at--) {
        code.size = module_read(module, address - code.at, code.bytes, sizeof(code.bytes));
        if (code.size > code.at || !code.at) /* less comes before the very start of the code */
            return code;
    }
}

bool instruction_at(struct module *module, uint64_t address, struct instruction *instruction)
{
    struct excerpt code = read_around(module, address);
    return machine_decode((struct span){code.bytes, code.size}, code.at, address, instruction);
}

size_t instruction_signal_frame(struct module *module, uint64_t address)
{
    struct excerpt code = read_around(module, address);
    return machine_signal_frame((struct span){code.bytes, code.size}, code.at);
}

bool instruction_call_before(struct module *module, uint64_t address, struct instruction *call)
{
    uint8_t bytes[CALL_MAX];
    size_t size = CALL_MAX; /* fewer at the very start of the code */
    while (size && module_read(module, address - size, bytes, size) != size)
        size--;
    return machine_decode_call_before((struct span){bytes, size}, address, call);
}

bool instruction_after_padding(struct module *module, uint64_t *address,
                               struct instruction *instruction)
{
    for (int i = 0; i < PADDING_MAX && instruction_at(module, *address, instruction); i++) {
        if (instruction->flow != FLOW_PADDING)
            return true;
        *address += instruction->length;
    }
    return false;
}
