#include "agent/python/interpreter.h"

#define CANDIDATES_MAX 8

void interpreter_reset(struct interpreter *interpreter)
{
    uint32_t epoch = interpreter->memory.target.python_epoch;
    array_deinit(&interpreter->candidates);
    python_codes_clear(&interpreter->codes);
    *interpreter = (struct interpreter){.memory.target.python_epoch = epoch + 1};
}

void interpreter_consider(struct interpreter *interpreter, const struct mapping *mapping)
{
    struct module *module = mapping->module;
    struct python_candidate found = {.bias = mapping->bias};
    if (!module->elf || interpreter->candidates.count == CANDIDATES_MAX ||
        !python_runtime_find(module->elf, &found.runtime))
        return;
    array_each (known, &interpreter->candidates)
        if (known->bias == found.bias)
            return;
    if (found.runtime.is_supported)
        module->described.flags |= RING_MODULE_INTERPRETER;
    array_push(&interpreter->candidates, found);
    interpreter->is_confirmed = false;
}

static bool is_live(const struct python_candidate *candidate, pid_t pid)
{
    const struct python_runtime *runtime = &candidate->runtime;
    return runtime->is_supported && memory_word(pid, candidate->bias + runtime->address +
                                                         runtime->layout.runtime_interpreters);
}

bool interpreter_settle(struct interpreter *interpreter, pid_t pid)
{
    if (interpreter->is_confirmed || !interpreter->candidates.count)
        return false;
    /* Until one has started we bet on the first, so as to miss none of its frames. */
    const struct python_candidate *chosen = interpreter->candidates.items;
    array_each (candidate, &interpreter->candidates) {
        if (!interpreter->is_confirmed && is_live(candidate, pid)) {
            chosen = candidate;
            interpreter->is_confirmed = true;
        }
    }
    const struct python_runtime *runtime = &chosen->runtime;
    struct capture_target *target = &interpreter->memory.target;
    uint64_t address = runtime->is_supported ? chosen->bias + runtime->address : 0;
    if (interpreter->runtime.is_present && target->python_runtime == address)
        return false;

    python_codes_clear(&interpreter->codes);
    interpreter->runtime = *runtime;
    interpreter->memory.pid = pid;
    *target = (struct capture_target){
        .python_runtime = address,
        .python_code_type = runtime->code_type ? chosen->bias + runtime->code_type : 0,
        .python_epoch = target->python_epoch + 1,
        .python = runtime->layout,
    };
    return true;
}

char *interpreter_describe(const struct interpreter *interpreter)
{
    const struct python_runtime *runtime = &interpreter->runtime;
    if (!runtime->is_present)
        return NULL;
    struct buffer text = {0};
    buffer_add_string(&text, runtime->is_free_threaded ? "free-threaded Python" : "Python");
    if (runtime->version)
        buffer_printf(&text, " %u.%u", runtime->version >> 24, runtime->version >> 16 & 0xff);
    else
        buffer_add_string(&text, " of an unknown version");
    if (runtime->version & 0xffff)
        buffer_printf(&text, ".%u", runtime->version >> 8 & 0xff);
    if (!runtime->is_supported)
        buffer_add_string(&text, " (native stacks only: Python frames need " PYTHON_SUPPORTED
                                 ", with the GIL)");
    return buffer_release(&text);
}
