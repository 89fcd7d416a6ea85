#include "viewer/verdict/finding_text.h"

char *finding_text(const struct finding *finding, const struct profile *profile,
                   struct names *names)
{
    (void)profile, (void)names;
    return alloc_string(buffer_text(&finding->text));
}

char *finding_advice(const struct finding *finding)
{
    return finding->advice.size ? alloc_string(buffer_text(&finding->advice)) : NULL;
}

void silent_ranks_add_text(const struct absent_ranks *absent, const struct profile *profile,
                           struct buffer *out)
{
    if (!absent->silent.count)
        return;
    buffer_printf(out, "%sNo data from ", out->size ? " " : "");
    process_set_add_text(&absent->silent, profile, ANY_WIDTH, out);
    buffer_printf(out, " for the last %s.", text_duration(absent->silence).text);
}

void missing_ranks_add_text(const struct absent_ranks *absent, struct buffer *out)
{
    if (!absent->missing.count)
        return;
    buffer_printf(out, "%sNo data from ", out->size ? " " : "");
    rank_ranges_add_text(&absent->missing, out);
    buffer_add_string(out, ".");
}
