#include "agent/python/object_layout.h"

#include "python_layout.h"

struct python_object_layout python_object_layout_of(uint32_t version,
                                                    const struct python_layout *layout)
{
    unsigned minor = version >> 16 & 0xff;
    int16_t header = (int16_t)python_header_size(layout);
    struct python_object_layout at = {
        .object_length = header,
        .int_digits = header + 8,
        .float_value = header,
        .cell_value = header,
        .tuple_items = header + (minor >= 14 ? 16 : 8),
        .list_items = header + 8,
        .set_length = header + 8,
        .dict_keys = header + 16,
        .dict_values = header + 24,
        .type_name = header + 8,
        .type_basic_size = header + 16,
        .type_flags = header + 152,
        .type_base = header + 240,
        .type_dict_offset = header + 272,
    };
    if (minor <= 10) {
        at.keys_count = 32;
        at.keys_index = 40;
        at.code_flags = 36;
        at.code_variables = 72;
        at.code_free_variables = 80;
        at.code_cells = 88;
        at.frame_module = 48;
        at.frame_namespace = 56;
        return at;
    }
    /* The pointer lies before the collector's own header, which free-threaded builds lack. */
    at.object_dict = header > 16 ? -8 : -24;
    at.object_values = minor == 11 ? -32 : 0;
    at.keys_index_log2 = 9;
    at.keys_kind = 10;
    at.keys_count = 24;
    at.keys_index = 32;
    at.values_valid = minor >= 13 ? 3 : 0;
    at.values_items = minor >= 13 ? 8 : 0;
    at.code_flags = header + 32;
    at.code_variables = layout->code_file - 16;
    at.code_variable_kinds = layout->code_file - 8;
    at.frame_module = minor == 11 ? 8 : 24;
    at.frame_namespace = minor == 11 ? 24 : 40;
    return at;
}
