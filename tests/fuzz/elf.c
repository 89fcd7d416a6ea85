/* An ELF file: its segments, sections, symbols, Python runtime, debug link and source lines. */
#include "tests/fuzz/fuzz.h"

#include "agent/code/fde_index.h"
#include "agent/python/runtime.h"
#include "common/symbols.h"
#include "viewer/names/dwarf_lines.h"
#include "viewer/names/symbol_file.h"

#include <fcntl.h>

#define ADDRESSES 6

static bool lies_in(struct span image, struct span part)
{
    uint64_t offset = (uintptr_t)part.data - (uintptr_t)image.data;
    return !part.size || (offset <= image.size && part.size <= image.size - offset);
}

static void look_up(const struct elf_file *file, struct span image, const uint64_t *addresses)
{
    struct symbols *symbols = symbols_create(file);
    struct fde_index functions;
    fde_index_init(&functions, file);
    for (const uint64_t *address = addresses; address < addresses + ADDRESSES; address++) {
        uint64_t start;
        struct fde fde;
        require(lies_in(image, elf_file_bytes_at(file, *address)));
        elf_file_code_address(file, elf_file_code_offset(file, *address), &start);
        bool has_function = fde_index_find(&functions, *address, &fde);
        require(!has_function || fde.start <= *address);
        struct symbol symbol = symbols_find(symbols, *address, has_function ? fde.start : 0);
        if (!symbol.name)
            continue;
        require(symbol.start <= *address);
        require(lies_in(image, span_of(symbol.name, strlen(symbol.name) + 1)));
        symbols_address_of(file, symbol.name);
    }
    fde_index_deinit(&functions);
    symbols_destroy(symbols);
}

static void look_up_lines(const char *path, struct span build_id, const uint64_t *addresses)
{
    elf_file_destroy(
        symbol_file_find(&(struct module_identity){.path = path, .build_id = build_id}));
    struct dwarf_lines *lines = dwarf_lines_create(open(path, O_RDONLY | O_CLOEXEC));
    for (size_t i = 0; lines && i < ADDRESSES; i++) {
        struct source_chain chain = dwarf_lines_find(lines, addresses[i]);
        array_each (place, &chain.places)
            require(!place->file == !place->line &&
                    !place->inlined == (place == chain.places.items));
        source_chain_deinit(&chain);
    }
    dwarf_lines_destroy(lines);
}

static bool run(struct span bytes)
{
    struct cursor input = cursor_over(bytes), wishes = cursor_over(part_take(&input));
    bool wants_lines = cursor_uint(&wishes, 1) & 1;
    uint64_t addresses[ADDRESSES];
    for (size_t i = 0; i < ADDRESSES; i++)
        addresses[i] = cursor_uint(&wishes, 2);
    struct span image = image_take(&input);
    struct elf_file *file = elf_file_from_memory(image);
    struct python_runtime runtime = {0};
    if (file) {
        struct span build_id = elf_file_build_id(file);
        look_up(file, image, addresses);
        python_runtime_find(file, &runtime);
        AUTO_FREE char *path = wants_lines ? alloc_string(scratch_write("library", image)) : NULL;
        if (path)
            look_up_lines(path, build_id, addresses);
    }
    elf_file_destroy(file);
    free((void *)image.data);
    return runtime.is_present;
}

static void make_seeds(struct seeds *seeds)
{
    struct elf_file *file = elf_file_from_memory(sample_library());
    uint64_t loop = symbols_address_of(file, "with_loop");
    require(loop);
    elf_file_destroy(file);
    for (uint8_t wants_lines = 0; wants_lines < 2; wants_lines++) {
        struct buffer *input = seeds_add(seeds);
        buffer_add(input, &wants_lines, 1);
        for (uint64_t i = 0; i < ADDRESSES; i++)
            buffer_add(input, &(uint16_t){loop + 12 * i}, 2);
        part_end(input);
        image_add(input, sample_library());
    }
}

const struct fuzz_target elf_target = {"elf", make_seeds, run, .rounds = 500};
