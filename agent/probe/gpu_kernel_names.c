#include "agent/probe/gpu_kernel_names.h"

/* At either bound we start again, and older kernels go by who launches them. */
#define TEXTS_MAX (8 << 20)
#define NUMBERS_MAX (4 * (size_t)PROBE_KERNELS)

void gpu_kernel_names_deinit(struct gpu_kernel_names *names)
{
    buffer_deinit(&names->texts);
    idmap_deinit(&names->by_number);
    idmap_deinit(&names->by_text);
    *names = (struct gpu_kernel_names){0};
}

void gpu_kernel_names_add(struct gpu_kernel_names *names, const struct capture_kernel_name *name)
{
    if (names->texts.size > TEXTS_MAX || names->by_number.count > NUMBERS_MAX)
        gpu_kernel_names_deinit(names);
    struct span text = {(const uint8_t *)name->text, strnlen(name->text, sizeof(name->text))};
    uint64_t key = hash_span(0, text);
    if (!idmap_get(&names->by_text, key)) {
        idmap_put(&names->by_text, key, names->texts.size + 1);
        buffer_add(&names->texts, text.data, text.size);
        buffer_add(&names->texts, "", 1);
    }
    idmap_put(&names->by_number, name->number, idmap_get(&names->by_text, key));
}

const char *gpu_kernel_names_find(const struct gpu_kernel_names *names, uint64_t number)
{
    uint32_t place = idmap_get(&names->by_number, number);
    return place ? names->texts.data + place - 1 : NULL;
}
