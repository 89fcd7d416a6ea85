#include "agent/job/slurm_id.h"

#include "common/alloc.h"
#include "common/text_parse.h"

#include <string.h>

int slurm_id_parse(struct slurm_id *id, const char *text, struct error *error)
{
    size_t length = strcspn(text, "_+");
    AUTO_FREE char *first = alloc_copy(text, length);
    uint64_t number, part = 0;
    if (text_parse_number(first, 1, UINT32_MAX, &number, error) < 0 ||
        (text[length] &&
         text_parse_number(text + length + 1, 0, UINT32_MAX - number, &part, error) < 0))
        return error_set(error, "'%s' is not a job's id; give one like 123, 123_4 or 123+1", text);
    *id = (struct slurm_id){.text = text, .number = number, .part = part};
    if (text[length])
        id->kind = text[length] == '_' ? SLURM_ID_ARRAY_TASK : SLURM_ID_COMPONENT;
    return 0;
}
