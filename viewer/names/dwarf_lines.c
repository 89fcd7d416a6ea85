#include "viewer/names/dwarf_lines.h"

#include "viewer/names/dwarf_file.h"

#include <dwarf.h>

#define NESTING_MAX 256

struct extent {
    uint64_t start, end;
    Dwarf_Off die;
};

struct extents {
    ARRAY(struct extent) all;
};

struct dwarf_lines {
    struct dwarf_file *file;
    struct extents units; /* our own, since clang writes no .debug_aranges */
    struct extents functions;
    ARRAY(Dwarf_Off) indexed_units;
};

void source_chain_deinit(struct source_chain *chain)
{
    array_each (place, &chain->places) {
        free(place->inlined);
        free(place->file);
    }
    array_deinit(&chain->places);
}

static int add_extents(Dwarf_Die *die, void *into)
{
    Dwarf_Addr base, start, end;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
        if (start) /* the linker leaves a zero for code that it has dropped */
            array_push(&((struct extents *)into)->all,
                       (struct extent){start, end, dwarf_dieoffset(die)});
    return DWARF_CB_OK;
}

static bool find_die(Dwarf *dwarf, const struct extents *extents, uint64_t address, Dwarf_Die *die)
{
    array_each (extent, &extents->all)
        if (extent->start <= address && address < extent->end)
            return dwarf_offdie(dwarf, extent->die, die);
    return false;
}

struct dwarf_lines *dwarf_lines_create(int fd)
{
    struct dwarf_file *file = dwarf_file_open(fd);
    if (!file)
        return NULL;
    struct dwarf_lines *lines = alloc_zeroed(sizeof(*lines));
    lines->file = file;
    Dwarf_Die die;
    uint8_t type;
    for (Dwarf_CU *unit = NULL;
         dwarf_get_units(file->dwarf, unit, &unit, NULL, &type, &die, NULL) == 0;)
        if (type == DW_UT_compile)
            add_extents(&die, &lines->units);
    return lines;
}

void dwarf_lines_destroy(struct dwarf_lines *lines)
{
    if (!lines)
        return;
    dwarf_file_close(lines->file);
    array_deinit(&lines->units.all);
    array_deinit(&lines->functions.all);
    array_deinit(&lines->indexed_units);
    free(lines);
}

static void index_functions(struct dwarf_lines *lines, Dwarf_Die *unit)
{
    array_each (offset, &lines->indexed_units)
        if (*offset == dwarf_dieoffset(unit))
            return;
    array_push(&lines->indexed_units, dwarf_dieoffset(unit));
    dwarf_getfuncs(unit, add_extents, &lines->functions, 0);
}

static const char *text_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static bool number_of(Dwarf_Die *die, unsigned name, Dwarf_Word *number)
{
    Dwarf_Attribute attribute;
    return dwarf_formudata(dwarf_attr(die, name, &attribute), number) == 0;
}

static void locate(struct source_chain *chain, Dwarf_Die *unit, const char *file, uint32_t line)
{
    struct source_place *place = array_reach(&chain->places, chain->places.count - 1);
    const char *folder = text_of(unit, DW_AT_comp_dir);
    if (!file || !line)
        return;
    place->file = *file != '/' && folder && *folder == '/' ? alloc_printf("%s/%s", folder, file)
                                                           : alloc_string(file);
    place->line = line;
}

static void add_inlined(struct source_chain *chain, Dwarf_Die *unit, Dwarf_Die *call)
{
    Dwarf_Files *files;
    Dwarf_Word file, line;
    if (number_of(call, DW_AT_call_file, &file) && number_of(call, DW_AT_call_line, &line) &&
        dwarf_getsrcfiles(unit, &files, NULL) == 0)
        locate(chain, unit, dwarf_filesrc(files, file, NULL, NULL), line);
    const char *name = text_of(call, DW_AT_linkage_name);
    name = name ? name : text_of(call, DW_AT_name);
    array_push(&chain->places,
               (struct source_place){.inlined = alloc_string(name ? name : "[unknown]")});
}

static bool enter_child(Dwarf_Die *scope, uint64_t address)
{
    Dwarf_Die child;
    for (int status = dwarf_child(scope, &child); status == 0;
         status = dwarf_siblingof(&child, &child)) {
        if (dwarf_haspc(&child, address) == 1) {
            *scope = child;
            return true;
        }
    }
    return false;
}

struct source_chain dwarf_lines_find(struct dwarf_lines *lines, uint64_t address)
{
    struct source_chain chain = {0};
    Dwarf_Die unit, scope;
    if (!find_die(lines->file->dwarf, &lines->units, address, &unit))
        return chain;
    index_functions(lines, &unit);
    array_push(&chain.places, (struct source_place){0});
    bool is_in_function = find_die(lines->file->dwarf, &lines->functions, address, &scope);
    for (int depth = 0; is_in_function && depth < NESTING_MAX && enter_child(&scope, address);
         depth++)
        if (dwarf_tag(&scope) == DW_TAG_inlined_subroutine)
            add_inlined(&chain, &unit, &scope);

    Dwarf_Line *row = dwarf_getsrc_die(&unit, address);
    int line;
    if (row && dwarf_lineno(row, &line) == 0)
        locate(&chain, &unit, dwarf_linesrc(row, NULL, NULL), line);
    return chain;
}
