#include "viewer/classify/stack_classifier.h"
#include "viewer/classify/hidden_frames.h"
#include "viewer/names/labels.h"

void stack_classifier_deinit(struct stack_classifier *classifier)
{
    array_deinit(&classifier->meanings);
    array_deinit(&classifier->readings);
    array_deinit(&classifier->pending);
    array_deinit(&classifier->modules);
    idmap_deinit(&classifier->module_ids);
    *classifier =
        (struct stack_classifier){.profile = classifier->profile, .names = classifier->names};
}

void stack_classifier_renew(struct stack_classifier *classifier)
{
    if (classifier->provisional_in &&
        classifier->provisional_in != names_generation(classifier->names) + 1)
        stack_classifier_deinit(classifier);
}

static struct function_class meaning_at(struct stack_classifier *classifier, uint32_t frame)
{
    uint32_t function = classifier->profile->frames.items[frame].function;
    struct function_class *meaning = array_reach(&classifier->meanings, function);
    if (!meaning->is_known) {
        uint64_t provisional = names_provisional(classifier->names);
        *meaning = function_classify(classifier->profile, classifier->names, function);
        if (provisional != names_provisional(classifier->names) && !classifier->provisional_in)
            classifier->provisional_in = names_generation(classifier->names) + 1;
    }
    return *meaning;
}

static uint32_t module_within(struct stack_classifier *classifier, uint32_t parent, uint32_t name)
{
    uint64_t key = key_of_pair(parent, name);
    if (!idmap_get(&classifier->module_ids, key)) {
        uint32_t id = classifier->modules.count + !classifier->modules.count;
        *array_reach(&classifier->modules, id) = (struct module_path){parent, name};
        idmap_put(&classifier->module_ids, key, id);
    }
    return idmap_get(&classifier->module_ids, key);
}

static bool takes_over(const struct stack_class *caller, const struct function_class *callee)
{
    if (!callee->phase || ((callee->marks & MARK_FALLBACK) && caller->phase))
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

static bool proves_training(const struct function_class *meaning)
{
    return (meaning->marks & (MARK_LAUNCH | MARK_GPU_WAIT)) ||
           (meaning->phase && meaning->phase != PHASE_LOGGING && meaning->phase != PHASE_COMPILE &&
            !(meaning->marks & MARK_GUESS));
}

static struct stack_class read_on(struct stack_classifier *classifier, struct stack_class reading,
                                  uint32_t node)
{
    uint32_t frame = classifier->profile->nodes.items[node].frame;
    struct function_class meaning = meaning_at(classifier, frame);
    /* A forked worker still has its parent's frames, which are not what it is doing. */
    if (meaning.marks & MARK_LOADER)
        reading = (struct stack_class){0};
    if (takes_over(&reading, &meaning)) {
        reading.is_guess =
            (meaning.marks & MARK_GUESS) && (reading.phase != meaning.phase || reading.is_guess);
        reading.phase = meaning.phase;
    }
    if (!reading.call_frame &&
        (meaning.phase == PHASE_COMMUNICATION || (meaning.marks & MARK_DRIVER)))
        reading.call_frame = frame;
    if ((meaning.marks & MARK_MODULE) && meaning.name && !(reading.marks & MARK_NO_MODULE))
        reading.module = module_within(classifier, reading.module, meaning.name);
    if ((meaning.marks & MARK_OPERATOR) && meaning.name) {
        reading.operator_node = node;
        reading.operator_name = meaning.name;
    }
    reading.marks &= meaning.marks & MARK_MODULE ? ~MARK_NO_MODULE : ~0;
    reading.marks |= meaning.marks | (meaning.phase == PHASE_COMMUNICATION ? MARK_COLLECTIVE : 0) |
                     (proves_training(&meaning) ? MARK_TRAINS : 0);
    const struct profile *profile = classifier->profile;
    uint32_t kind = profile->functions.items[profile->frames.items[frame].function].kind;
    reading.marks &= kind == RING_FRAME_PYTHON ? ~MARK_GAP : ~0;
    reading.marks |= kind == RING_FRAME_NATIVE ? MARK_NATIVE
                     : kind == RING_FRAME_GAP  ? MARK_GAP
                                               : 0;
    reading.user_frame = meaning.is_own ? frame : reading.user_frame;
    reading.python_node =
        classifier->profile->frames.items[frame].code ? node : reading.python_node;
    reading.is_known = true;
    return reading;
}

struct stack_class stack_classify_anew(struct stack_classifier *classifier, uint32_t node)
{
    struct stack_class *readings = array_reach(&classifier->readings, node) - node;
    uint32_t known = node;
    for (; known && !readings[known].is_known;
         known = classifier->profile->nodes.items[known].parent)
        array_push(&classifier->pending, known);
    struct stack_class reading = readings[known];
    while (classifier->pending.count) {
        uint32_t next = classifier->pending.items[--classifier->pending.count];
        reading = readings[next] = read_on(classifier, reading, next);
    }
    return reading;
}

uint32_t stack_location(struct stack_classifier *classifier, uint32_t node)
{
    const struct profile *profile = classifier->profile;
    struct stack_class reading = stack_classify(classifier, node);
    if (reading.user_frame || reading.python_node)
        return reading.user_frame ? reading.user_frame
                                  : profile->nodes.items[reading.python_node].frame;
    for (uint32_t at = node; at; at = profile->nodes.items[at].parent) {
        uint32_t frame = profile->nodes.items[at].frame,
                 function = profile->frames.items[frame].function;
        struct span library = library_of_function(profile, function);
        if (profile->functions.items[function].kind == RING_FRAME_NATIVE && library.size &&
            library.data[0] != '[' &&
            !function_starts_thread(profile, classifier->names, function, false))
            return frame;
    }
    return profile->nodes.items[node].frame;
}
