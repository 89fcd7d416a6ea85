/* Recognises a CPython runtime in an ELF file, by its content, and works out its layout. */
#pragma once

#include "agent/python/layouts.h"
#include "common/elf_file.h"

/* Returns whether the file holds a runtime, supported or not. */
bool python_runtime_find(const struct elf_file *file, struct python_runtime *runtime);
