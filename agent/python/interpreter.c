#include "agent/python/interpreter.h"

#include "agent/os/memory.h"

#define CANDIDATES_MAX 8
#define INTERPRETERS_MAX 4096

static void forget_choice(struct interpreter *interpreter)
{
    python_codes_clear(&interpreter->codes);
    thread_states_deinit(&interpreter->states);
    interpreter->runtime = (struct python_runtime){0};
    interpreter->memory.version = 0;
    interpreter->memory.target =
        (struct capture_target){.python_epoch = interpreter->memory.target.python_epoch + 1};
}

void interpreter_doubt(struct interpreter *interpreter)
{
    array_deinit(&interpreter->candidates);
    interpreter->is_confirmed = false;
}

void interpreter_reset(struct interpreter *interpreter)
{
    interpreter_doubt(interpreter);
    forget_choice(interpreter);
}

void interpreter_inherit(struct interpreter *child, const struct interpreter *parent)
{
    array_each (candidate, &parent->candidates)
        array_push(&child->candidates, *candidate);
    child->is_confirmed = parent->is_confirmed;
    child->runtime = parent->runtime;
    child->memory.version = parent->memory.version;
    child->memory.target = parent->memory.target;
}

void interpreter_consider(struct interpreter *interpreter, const struct mapping *mapping)
{
    struct module *module = mapping->module;
    if (!module->elf || interpreter->candidates.count == CANDIDATES_MAX)
        return;
    if (!module->python) {
        module->python = alloc_zeroed(sizeof(*module->python));
        python_runtime_find(module->elf, module->python);
    }
    struct python_candidate found = {*module->python, mapping->bias};
    if (!found.runtime.is_present)
        return;
    array_each (known, &interpreter->candidates)
        if (known->bias == found.bias)
            return;
    if (found.runtime.is_supported)
        module->described.flags |= RING_MODULE_INTERPRETER;
    array_push(&interpreter->candidates, found);
    interpreter->is_confirmed = false;
}

/* The main interpreter is the last in the list. Zero until it has started. */
static uint64_t find_main(const struct python_candidate *candidate, pid_t pid)
{
    const struct python_layout *layout = &candidate->runtime.layout;
    uint64_t runtime = candidate->bias + candidate->runtime.address, last = 0;
    uint64_t next = candidate->runtime.is_supported
                        ? memory_word(pid, runtime + layout->runtime_interpreters)
                        : 0;
    for (int i = 0; next && i < INTERPRETERS_MAX; i++) {
        last = next;
        next = memory_word(pid, last + layout->interpreter_next);
    }
    return last;
}

static uint64_t find_gil(const struct python_candidate *candidate, pid_t pid, uint64_t oldest)
{
    const struct python_layout *layout = &candidate->runtime.layout;
    return layout->runtime_gil ? candidate->bias + candidate->runtime.address + layout->runtime_gil
                               : memory_word(pid, oldest + layout->interpreter_gil);
}

static bool choose(struct interpreter *interpreter, const struct python_candidate *chosen)
{
    const struct python_runtime *runtime = &chosen->runtime;
    struct capture_target *target = &interpreter->memory.target;
    uint64_t address = runtime->is_supported ? chosen->bias + runtime->address : 0;
    if (interpreter->runtime.is_present == runtime->is_present && target->python_runtime == address)
        return false;
    forget_choice(interpreter);
    interpreter->runtime = *runtime;
    interpreter->memory.version = runtime->version;
    target->python_runtime = address;
    target->python_code_type = runtime->code_type ? chosen->bias + runtime->code_type : 0;
    target->python = runtime->layout;
    return true;
}

bool interpreter_settle(struct interpreter *interpreter)
{
    static const struct python_candidate none;
    if (interpreter->is_confirmed)
        return false;
    array_each (candidate, &interpreter->candidates) {
        uint64_t oldest = find_main(candidate, interpreter->memory.pid);
        uint64_t gil = oldest ? find_gil(candidate, interpreter->memory.pid, oldest) : 0;
        if (gil) {
            choose(interpreter, candidate);
            interpreter->memory.target.python_main = oldest;
            interpreter->memory.target.python_gil = gil;
            interpreter->is_confirmed = true;
            return true;
        }
    }
    /* Until one has started we bet on the first, so as to miss none of its frames. */
    return choose(interpreter,
                  interpreter->candidates.count ? interpreter->candidates.items : &none);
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
        buffer_add_string(
            &text, " (native stacks only: Python frames need a release from " PYTHON_SUPPORTED ")");
    return buffer_release(&text);
}
