#include "agent/python/code_marks.h"

#include "common/python_path.h"
#include "common/text.h"

unsigned code_marks_of(const struct stack_code *code)
{
    /* From 3.13, it checks what `__init__` returns. */
    if (strcmp(code->name, "__init__") == 0 && strcmp(code->file, "__init__") == 0)
        return CODE_HIDDEN;
    struct python_path path = python_path_split(code->file, code->library_folder);
    const char *dot = strrchr(code->name, '.');
    for (const struct framework_row *row = framework_rows[ROW_ROLE]; row; row = row->next)
        if (text_matches_any_glob(path.module, row->file) &&
            text_matches_any_glob(dot ? dot + 1 : code->name, row->function))
            return row->marks;
    return 0;
}
