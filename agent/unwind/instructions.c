#include "agent/unwind/instructions.h"

#define PADDING_MAX 64

bool instruction_at(struct module *module, uint64_t address, struct instruction *instruction)
{
    uint8_t bytes[INSTRUCTION_MAX];
    size_t size = module_read(module, address, bytes, sizeof(bytes));
    return machine_decode((struct span){bytes, size}, address, instruction);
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
