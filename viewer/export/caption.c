#include "viewer/export/caption.h"

#include "common/command_name.h"
#include "viewer/analysis/analysis_text.h"

/* An export is for passing around, and the run of an earlier agent has arguments that nobody asked
 * to keep. The caller frees it. */
static char *command_of(const struct ring_header *header)
{
    struct span whole = HEADER_SPAN(header->command);
    if (header->commands != RING_COMMANDS_UNSTATED)
        return text_clean(whole);
    AUTO_FREE char *line = alloc_copy(whole.data, whole.size);
    AUTO_FREE char *name = command_name_of_line(line);
    return text_clean(span_of_string(name));
}

struct caption caption_of(const struct analysis *analysis)
{
    const struct ring_header *header = &analysis->feed->header;
    AUTO_FREE char *command = command_of(header);
    AUTO_FREE char *host = HEADER_TEXT(header->host);
    struct buffer summary = {0};
    struct analysis alone = *analysis; /* a file has no baseline */
    alone.base = NULL;
    analysis_add_scope(&alone, &summary);
    buffer_add_string(&summary, "; ");
    health_add_summary(&analysis->health, &summary);
    return (struct caption){alloc_printf("%s, on %s", command, host), buffer_release(&summary),
                            analysis_warning(analysis)};
}

void caption_deinit(struct caption *caption)
{
    free(caption->title);
    free(caption->summary);
    free(caption->warning);
}

uint64_t caption_date(const struct analysis *analysis, uint64_t time)
{
    const struct ring_header *header = &analysis->feed->header;
    return header->anchor_realtime + (time - header->anchor_monotonic);
}
