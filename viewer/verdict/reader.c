#include "viewer/verdict/reader.h"
#include "viewer/analysis/plumbing.h"
#include "viewer/names/labels.h"

void stack_reader_deinit(struct stack_reader *reader)
{
    array_deinit(&reader->meanings);
    array_deinit(&reader->readings);
    array_deinit(&reader->pending);
    array_deinit(&reader->modules);
    idmap_deinit(&reader->module_ids);
    *reader = (struct stack_reader){.profile = reader->profile, .names = reader->names};
}

void stack_reader_renew(struct stack_reader *reader)
{
    if (reader->guessed_in && reader->guessed_in != names_generation(reader->names) + 1)
        stack_reader_deinit(reader);
}

static struct meaning meaning_at(struct stack_reader *reader, uint32_t frame)
{
    uint32_t function = reader->profile->frames.items[frame].function;
    struct meaning *meaning = array_reach(&reader->meanings, function);
    if (!meaning->is_known) {
        uint64_t guesses = names_guesses(reader->names);
        *meaning = meaning_of(reader->profile, reader->names, function);
        if (guesses != names_guesses(reader->names) && !reader->guessed_in)
            reader->guessed_in = names_generation(reader->names) + 1;
    }
    return *meaning;
}

static uint32_t module_within(struct stack_reader *reader, uint32_t parent, uint32_t name)
{
    uint64_t key = key_of_pair(parent, name);
    if (!idmap_get(&reader->module_ids, key)) {
        uint32_t id = reader->modules.count + !reader->modules.count;
        *array_reach(&reader->modules, id) = (struct module_path){parent, name};
        idmap_put(&reader->module_ids, key, id);
    }
    return idmap_get(&reader->module_ids, key);
}

static bool takes_over(const struct reading *caller, const struct meaning *callee)
{
    if (!callee->phase || ((callee->marks & MARK_ONLY_ALONE) && caller->phase))
        return false;
    /* Whatever its name, a function that updates weights is not validating or saving. */
    bool refutes_guess = caller->is_guess && !(callee->marks & MARK_GUESS) &&
                         callee->phase != PHASE_FORWARD &&
                         phases[callee->phase].strength <= phases[PHASE_BACKWARD].strength;
    /* Nor is a logger that calls the model logging. */
    bool is_wrapped = caller->phase == PHASE_LOGGING && callee->phase >= PHASE_FORWARD &&
                      callee->phase <= PHASE_OPTIMIZER && !(callee->marks & MARK_GUESS);
    return refutes_guess || is_wrapped ||
           phases[callee->phase].strength >= phases[caller->phase].strength;
}

static bool proves_training(const struct meaning *meaning)
{
    return (meaning->marks & (MARK_LAUNCH | MARK_GPU_WAIT)) ||
           (meaning->phase && meaning->phase != PHASE_LOGGING && meaning->phase != PHASE_COMPILE &&
            !(meaning->marks & MARK_GUESS));
}

static struct reading read_on(struct stack_reader *reader, struct reading reading, uint32_t node)
{
    uint32_t frame = reader->profile->nodes.items[node].frame;
    struct meaning meaning = meaning_at(reader, frame);
    /* A forked worker still has its parent's frames, which are not what it is doing. */
    if (meaning.marks & MARK_FEEDS)
        reading = (struct reading){0};
    if (takes_over(&reading, &meaning)) {
        reading.is_guess =
            (meaning.marks & MARK_GUESS) && (reading.phase != meaning.phase || reading.is_guess);
        reading.phase = meaning.phase;
    }
    if (!reading.call_frame &&
        (meaning.phase == PHASE_COMMUNICATION || (meaning.marks & MARK_DRIVER)))
        reading.call_frame = frame;
    if ((meaning.marks & MARK_MODULE) && meaning.name && !(reading.marks & MARK_NO_MODULE))
        reading.module = module_within(reader, reading.module, meaning.name);
    if ((meaning.marks & MARK_OPERATOR) && meaning.name) {
        reading.operator_node = node;
        reading.operator_name = meaning.name;
    }
    reading.marks &= meaning.marks & MARK_MODULE ? ~MARK_NO_MODULE : ~0;
    reading.marks |= meaning.marks | (meaning.phase == PHASE_COMMUNICATION ? MARK_COLLECTIVE : 0) |
                     (proves_training(&meaning) ? MARK_TRAINS : 0);
    const struct profile *profile = reader->profile;
    uint32_t kind = profile->functions.items[profile->frames.items[frame].function].kind;
    reading.marks &= kind == RING_FRAME_PYTHON ? ~MARK_GAP : ~0;
    reading.marks |= kind == RING_FRAME_NATIVE ? MARK_NATIVE
                     : kind == RING_FRAME_GAP  ? MARK_GAP
                                               : 0;
    reading.own_frame = meaning.is_own ? frame : reading.own_frame;
    reading.python_node = reader->profile->frames.items[frame].code ? node : reading.python_node;
    reading.is_known = true;
    return reading;
}

struct reading stack_read_anew(struct stack_reader *reader, uint32_t node)
{
    struct reading *readings = array_reach(&reader->readings, node) - node;
    uint32_t known = node;
    for (; known && !readings[known].is_known; known = reader->profile->nodes.items[known].parent)
        array_push(&reader->pending, known);
    struct reading reading = readings[known];
    while (reader->pending.count) {
        uint32_t next = reader->pending.items[--reader->pending.count];
        reading = readings[next] = read_on(reader, reading, next);
    }
    return reading;
}

uint32_t stack_place(struct stack_reader *reader, uint32_t node)
{
    const struct profile *profile = reader->profile;
    struct reading reading = stack_read(reader, node);
    if (reading.own_frame || reading.python_node)
        return reading.own_frame ? reading.own_frame
                                 : profile->nodes.items[reading.python_node].frame;
    for (uint32_t at = node; at; at = profile->nodes.items[at].parent) {
        uint32_t frame = profile->nodes.items[at].frame,
                 function = profile->frames.items[frame].function;
        struct span library = library_of_function(profile, function);
        if (profile->functions.items[function].kind == RING_FRAME_NATIVE && library.size &&
            library.data[0] != '[' && !function_starts_thread(profile, function, false))
            return frame;
    }
    return profile->nodes.items[node].frame;
}
