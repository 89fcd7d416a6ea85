#include "viewer/export/caption.h"

void caption_init(struct caption *caption, const struct study *study)
{
    const struct ring_header *header = &study->feed->header;
    AUTO_FREE char *command = HEADER_TEXT(header->command);
    AUTO_FREE char *host = HEADER_TEXT(header->host);
    struct buffer summary = {0};
    struct study alone = *study; /* a file has no baseline */
    alone.base = NULL;
    study_add_scope(&alone, &summary);
    buffer_add_string(&summary, "; ");
    health_add_summary(&study->health, &summary);
    *caption = (struct caption){alloc_printf("%s, on %s", command, host), buffer_release(&summary),
                                study_warning(study)};
}

void caption_deinit(struct caption *caption)
{
    free(caption->title);
    free(caption->summary);
    free(caption->warning);
}

uint64_t caption_date(const struct study *study, uint64_t time)
{
    const struct ring_header *header = &study->feed->header;
    return header->anchor_realtime + (time - header->anchor_monotonic);
}
