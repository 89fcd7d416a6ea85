/* Recognises a CPython runtime in an ELF file, by its content, and works out its layout. */
#pragma once

#include "capture.h"
#include "common/elf_file.h"
#include "common/text.h"

#define PYTHON_SUPPORTED "3.8 to 3.15"

struct python_runtime {
    uint32_t version; /* as PY_VERSION_HEX; the last two bytes are zero if they are not known */
    bool is_present;
    bool is_free_threaded;
    bool is_supported;
    uint64_t address;              /* in the file */
    uint64_t code_type, evaluator; /* PyCode_Type and the main loop; zero if not known */
    struct python_layout layout;
};

/* Returns whether the file holds a runtime, supported or not. */
bool python_runtime_find(const struct elf_file *file, struct python_runtime *runtime);
