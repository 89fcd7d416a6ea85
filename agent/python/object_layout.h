/* Where each supported Python keeps the parts of its objects. Only the agent reads these, so they
 * are not in the layout that BPF is given. tests/e2e/test_python.py checks every one against each
 * version's own headers. */
#pragma once

#include <stdint.h>

struct python_layout;

/* Byte offsets. One that a version lacks is zero. */
#define PYTHON_OBJECT_OFFSETS(X)                                             \
    X(object_length) /* also a dict's */                                     \
    X(object_dict)   /* negative: where the interpreter manages the dict */  \
    X(object_values) /* negative; 3.11 only */                               \
    X(int_digits)                                                            \
    X(float_value)                                                           \
    X(cell_value)                                                            \
    X(tuple_items)                                                           \
    X(list_items) /* of a pointer to them */                                 \
    X(set_length)                                                            \
    X(dict_keys)                                                             \
    X(dict_values)                                                           \
    X(keys_index_log2) /* of the hash index's size in bytes */               \
    X(keys_kind)                                                             \
    X(keys_count)                                                            \
    X(keys_index)                                                            \
    X(values_valid)                                                          \
    X(values_items)                                                          \
    X(type_name)                                                             \
    X(type_basic_size)                                                       \
    X(type_flags)                                                            \
    X(type_base)                                                             \
    X(type_dict_offset)                                                      \
    X(code_flags)                                                            \
    X(code_variables) /* their names; to 3.10, without the next two lists */ \
    X(code_cells)                                                            \
    X(code_free_variables)                                                   \
    X(code_variable_kinds)                                                   \
    X(frame_module)    /* the dict of its globals */                         \
    X(frame_namespace) /* the variables of a module's or a class's body */

struct python_object_layout {
#define PYTHON_OBJECT_MEMBER(name) int16_t name;
    PYTHON_OBJECT_OFFSETS(PYTHON_OBJECT_MEMBER)
};

enum python_flag {
    PYTHON_TYPE_HAS_INLINE_VALUES = 1 << 2, /* from 3.13 */
    PYTHON_TYPE_HAS_MANAGED_DICT = 1 << 4,  /* from 3.11 */
    PYTHON_TYPE_IS_ON_HEAP = 1 << 9,
    PYTHON_TYPE_IS_LIST = 1 << 25,
    PYTHON_TYPE_IS_TUPLE = 1 << 26,
    PYTHON_TYPE_IS_BYTES = 1 << 27,
    PYTHON_TYPE_IS_STR = 1 << 28,
    PYTHON_TYPE_IS_DICT = 1 << 29,
    PYTHON_CODE_IS_FUNCTION = 1,
    PYTHON_VARIABLE_IS_CELL = 0x40,
    PYTHON_VARIABLE_IS_FREE = 0x80,
};
#define PYTHON_TYPE_IS_METATYPE (1ul << 31)
#define PYTHON_DIGIT_BITS 30

/* `version` is as PY_VERSION_HEX. */
struct python_object_layout python_object_layout_of(uint32_t version,
                                                    const struct python_layout *layout);
