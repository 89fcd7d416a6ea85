#include "agent/code/module.h"

#include "common/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/auxv.h>

#define VDSO "[vdso]"
#define WEIGHT_MAX 8192 /* each file takes a few of the 65,530 mappings that we may have */
#define BYTES_PER_WEIGHT (1 << 30)
#define SECTIONS_PER_WEIGHT 64

static struct symbol find_symbol(void *context, uint64_t address, uint64_t floor)
{
    struct module *module = context;
    if (module->is_rewritten)
        return (struct symbol){0};
    if (!module->symbols)
        module->symbols = symbols_create(module->elf);
    return symbols_find(module->symbols, address, floor);
}

static struct module *create(struct module_set *set, const char *path, struct elf_file *elf)
{
    struct module *module = alloc_zeroed(sizeof(*module));
    module->set = set;
    module->references = 1;
    module->elf = elf;
    module->described.path = alloc_string(path);
    module->described.flags = RING_MODULE_NO_FILE;
    if (elf) {
        module->described.build_id = elf_file_build_id(elf);
        module->described.namer = (struct namer){find_symbol, module};
    }
    return module;
}

static bool is_same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino && a->st_size == b->st_size &&
           timespec_ns(a->st_mtim) == timespec_ns(b->st_mtim);
}

static bool reader_finds(const char *path, const struct stat *file)
{
    AUTO_CREDENTIALS struct credentials credentials = credentials_of_reader();
    AUTO_CLOSE int root = open("/", O_PATH | O_CLOEXEC);
    AUTO_CLOSE int handle = credentials_find(&credentials, root, path);
    struct stat found;
    AUTO_CLOSE int fd = handle >= 0 && fstat(handle, &found) == 0 && is_same_file(&found, file)
                            ? credentials_open(&credentials, handle)
                            : -1;
    return fd >= 0;
}

static struct module *share(struct module_set *set, const char *path, struct elf_file *elf,
                            const struct stat *file)
{
    struct module *module = create(set, path, elf);
    module->file = *file;
    module->described.file_size = file->st_size;
    module->described.file_time = timespec_ns(file->st_mtim);
    if (reader_finds(path, file)) {
        module->described.flags = 0;
        module->described.namer = (struct namer){0};
    }
    size_t sections = 0;
    elf_getshdrnum(elf_file_handle(elf), &sections);
    module->weight = 1 + file->st_size / BYTES_PER_WEIGHT + sections / SECTIONS_PER_WEIGHT;
    set->weight += module->weight;
    array_push(&set->shared, module);
    return module;
}

static struct module *open_file(struct module_set *set, struct mapper *mapper,
                                const struct code_mapping *mapping, const char *path,
                                const char **lack)
{
    struct stat file;
    AUTO_CLOSE int handle = mapped_file_find(mapper, mapping, &file);
    if (handle < 0 && errno == EACCES)
        *lack = mapped_file_explain_refusal(mapper);
    if (handle < 0)
        return NULL;
    array_each (known, &set->shared)
        if (is_same_file(&(*known)->file, &file))
            return module_retain(*known);
    if (set->weight >= WEIGHT_MAX) {
        *lack = "the job has more than 8,192 files of code";
        return NULL;
    }
    AUTO_CLOSE int fd = mapped_file_open(mapper, handle);
    if (fd < 0 && errno == EACCES)
        *lack = mapped_file_explain_refusal(mapper);
    struct elf_file *elf = fd < 0 ? NULL : elf_file_open(fd);
    return elf ? share(set, path, elf, &file) : NULL;
}

/* Every 64-bit process on this kernel has the same vDSO as we do. Its section headers end it. */
static struct module *open_vdso(struct module_set *set)
{
    const Elf64_Ehdr *image = (const void *)getauxval(AT_SYSINFO_EHDR);
    if (!set->vdso && image) {
        size_t size = image->e_shoff + (size_t)image->e_shnum * image->e_shentsize;
        struct elf_file *elf = elf_file_from_memory((struct span){(const uint8_t *)image, size});
        set->vdso = elf ? create(set, VDSO, elf) : NULL;
    }
    return set->vdso ? module_retain(set->vdso) : NULL;
}

struct module *module_open(struct module_set *set, struct mapper *mapper,
                           const struct code_mapping *mapping, uint64_t *bias)
{
    AUTO_FREE char *path = mapped_file_name(mapping);
    const char *lack = NULL;
    struct module *module = mapping->inode            ? open_file(set, mapper, mapping, path, &lack)
                            : strcmp(path, VDSO) == 0 ? open_vdso(set)
                                                      : NULL;
    uint64_t address, size = mapping->end - mapping->start;
    if (module && elf_file_code_address(module->elf, mapping->offset, &address) &&
        !((address + size) >> STACK_ADDRESS_BITS)) {
        *bias = mapping->start - address;
        return module;
    }
    if (module)
        module_release(module);

    module = create(set, path, NULL);
    module->lack = lack;
    module->copy = (struct code_copy){.pid = mapper->tid, .start = mapping->start, .size = size};
    module->described.base = mapping->inode ? mapping->offset : mapping->start;
    *bias = mapping->start;
    return module;
}

struct module *module_inherit(struct module *module, pid_t child)
{
    if (module->elf)
        return module_retain(module);
    struct module *own = create(module->set, module->described.path, NULL);
    own->copy =
        (struct code_copy){.pid = child, .start = module->copy.start, .size = module->copy.size};
    own->described.base = module->described.base;
    return own;
}

static struct symbol find_jit_symbol(void *context, uint64_t address, uint64_t floor)
{
    (void)floor;
    const struct module *module = context;
    uint64_t base = module->copy.start;
    struct symbol symbol = perf_map_find(module->perf_map, module->copy.pid, base + address);
    symbol.start = symbol.start > base ? symbol.start - base : 0;
    return symbol;
}

void module_name_from(struct module *module, struct perf_map *perf_map)
{
    if (module->elf)
        return;
    module->perf_map = perf_map;
    module->described.namer = (struct namer){find_jit_symbol, module};
}

/* Returns whether the reader can no longer find it. */
static bool check_file(struct module *module)
{
    struct stack_module *described = &module->described;
    struct stat now;
    bool is_there = stat(described->path, &now) == 0;
    if (is_there && is_same_file(&now, &module->file))
        return false;
    module->is_rewritten = is_there && now.st_dev == module->file.st_dev &&
                           now.st_ino == module->file.st_ino && now.st_size != module->file.st_size;
    described->flags |= RING_MODULE_NO_FILE;
    described->namer = (struct namer){find_symbol, module};
    return true;
}

bool module_set_check_files(struct module_set *set)
{
    bool found = false;
    array_each (each, &set->shared) /* one that no stack has shown yet is checked once it has */
        if (!((*each)->described.flags & RING_MODULE_NO_FILE) && (*each)->described.ref.stamp)
            found |= check_file(*each);
    return found;
}

struct module *module_retain(struct module *module)
{
    module->references++;
    return module;
}

struct unwind_cache *module_unwind_cache(struct module *module)
{
    if (!module->unwind) {
        module->unwind = alloc_zeroed(sizeof(*module->unwind));
        if (module->elf)
            fde_index_init(&module->unwind->functions, module->elf);
    }
    return module->unwind;
}

void module_shed(struct module *module)
{
    code_copy_deinit(&module->copy);
    symbols_destroy(module->symbols);
    module->symbols = NULL;
    struct unwind_cache *cache = module->unwind;
    if (!cache)
        return;
    fde_index_deinit(&cache->functions);
    array_deinit(&cache->rules);
    idmap_deinit(&cache->rule_at);
    array_deinit(&cache->steps);
    idmap_deinit(&cache->to_return);
    idmap_deinit(&cache->between);
    free(cache);
    module->unwind = NULL;
}

void module_release(struct module *module)
{
    if (--module->references)
        return;
    struct module_set *set = module->set;
    for (size_t i = 0; module->weight && i < set->shared.count; i++)
        if (set->shared.items[i] == module)
            set->shared.items[i] = set->shared.items[--set->shared.count];
    set->weight -= module->weight;
    module_shed(module);
    free(module->python);
    elf_file_destroy(module->elf);
    free(module->described.path);
    free(module);
}

void module_set_deinit(struct module_set *set)
{
    if (set->vdso)
        module_release(set->vdso);
    array_deinit(&set->shared);
}

size_t module_read(struct module *module, uint64_t address, uint8_t *out, size_t size)
{
    if (!module->elf)
        return code_copy_read(&module->copy, address, out, size);
    struct span bytes = elf_file_bytes_at(module->elf, address);
    size = bytes.size < size ? bytes.size : size;
    if (size)
        memcpy(out, bytes.data, size);
    return size;
}

void module_verify(struct module *module, pid_t pid, uint64_t round)
{
    if (module->verified_round == round)
        return;
    module->verified_round = round;
    module->copy.pid = pid;
    if (!code_copy_verify(&module->copy))
        module_shed(module);
}
