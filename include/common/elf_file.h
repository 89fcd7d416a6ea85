/* An ELF file mapped into memory: its identity, segments, sections and symbols. Addresses are the
 * file's own virtual addresses. All that is returned lives as long as the elf_file. */
#pragma once

#include "common/cursor.h"

#include <gelf.h>

struct elf_file;

/* NULL for anything but a 64-bit little-endian ELF file of a plausible shape. The caller keeps
 * `fd`. Whatever is done to the file afterwards, it stays safe to read. */
struct elf_file *elf_file_open(int fd);
/* The caller keeps `image` alive. */
struct elf_file *elf_file_from_memory(struct span image);
void elf_file_destroy(struct elf_file *file);

Elf *elf_file_handle(const struct elf_file *file);
/* Empty if it has none. */
struct span elf_file_build_id(const struct elf_file *file);

/* The first segment of that type, or NULL. */
const GElf_Phdr *elf_file_segment(const struct elf_file *file, uint32_t type);
/* The address that a page-aligned offset into the file's code is loaded at. */
bool elf_file_code_address(const struct elf_file *file, uint64_t offset, uint64_t *address);
/* Where the code at an address lies in the file; zero if it is no code. */
uint64_t elf_file_code_offset(const struct elf_file *file, uint64_t address);
/* From `address` to the end of its segment; empty if the file holds no such address. */
struct span elf_file_bytes_at(const struct elf_file *file, uint64_t address);

/* Whether a table of strings has that one at `offset`. */
bool elf_file_name_is(struct span names, uint64_t offset, const char *name);

bool elf_file_section(const struct elf_file *file, const char *name, GElf_Shdr *header);
struct span elf_file_section_bytes(const struct elf_file *file, const GElf_Shdr *header);
/* The same by type, and the section that it links to. */
bool elf_file_linked_sections(const struct elf_file *file, uint32_t type, struct span *bytes,
                              struct span *linked);
