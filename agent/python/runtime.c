#include "agent/python/runtime.h"

#include "common/alloc.h"
#include "common/symbols.h"

/* Before 3.11 nothing states the version, but each one added to the exported functions. */
static uint32_t version_by_exports(const struct elf_file *file)
{
    static const struct {
        const char *symbol;
        uint32_t minor;
    } firsts[] = {
        {"Py_NewRef", 10},
        {"PyCMethod_New", 9},
        {"PyConfig_InitPythonConfig", 8},
        {"_PyRuntime", 7},
    };
    for (size_t i = 0; i < COUNT_OF(firsts); i++)
        if (symbols_address_of(file, firsts[i].symbol))
            return 3 << 24 | firsts[i].minor << 16;
    return 0;
}

bool python_runtime_find(const struct elf_file *file, struct python_runtime *runtime)
{
    /* The section outlasts stripping, and is there in a program that exports nothing. */
    GElf_Shdr section;
    bool has_section = elf_file_section(file, ".PyRuntime", &section);
    if (!has_section && !symbols_export(file, "Py_IsInitialized"))
        return false;
    *runtime = (struct python_runtime){
        .is_present = true,
        .address = has_section ? section.sh_addr : symbols_export(file, "_PyRuntime"),
        .code_type = symbols_address_of(file, "PyCode_Type"),
        .evaluator = symbols_address_of(file, "_PyEval_EvalFrameDefault"),
    };
    if (python_layout_from_debug_offsets(elf_file_bytes_at(file, runtime->address), runtime))
        return true;

    uint64_t version = symbols_address_of(file, "Py_Version");
    runtime->version =
        version ? span_uint(elf_file_bytes_at(file, version), 0, 4) : version_by_exports(file);
    runtime->is_supported = python_layout_of_version(runtime->version, &runtime->layout);
    return true;
}
