#include "agent/source/source.h"

#include "agent/source/bpf_source.h"
#include "common/alloc.h"

/* Best first. */
static const struct source_choice sources[] = {
    {"auto", NULL},
    {"bpf", &bpf_source},
};

const struct choices source_choices = CHOICES("source", sources);

int source_init(struct source *source, const struct source_type *wanted,
                struct source_options options, struct error *error)
{
    options.was_named = wanted != NULL;
    *source = (struct source){0};
    for (size_t i = 0; i < COUNT_OF(sources) && !source->self; i++) {
        const struct source_type *type = sources[i].type;
        if (type && (!wanted || type == wanted))
            *source = (struct source){type, type->open(&options, error)};
    }
    return source->self ? 0 : -1;
}

void source_deinit(struct source *source)
{
    if (source->self)
        source->type->close(source->self);
    *source = (struct source){0};
}
