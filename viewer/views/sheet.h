/* The verdict's views as lines of text, for the screen and for --print alike. Zero-initialise a
 * sheet to start. */
#pragma once

#include "viewer/verdict/findings.h"

enum tone {
    TONE_PLAIN,
    TONE_FAINT,
    TONE_STRONG,
    TONE_TITLES,
    TONE_ALARM,
    TONE_CALM,
    TONE_FRAME
};

enum link_kind {
    LINK_NONE,
    LINK_FINDING,
    LINK_PHASE,
    LINK_OPERATOR,
    LINK_MODULE,
    LINK_THREAD,
    LINK_GROUP /* leads to its members instead */
};

/* Leads to the stacks behind a line. */
struct sheet_link {
    enum link_kind kind;
    uint32_t id;
};

struct sheet_line {
    struct buffer text; /* empty for a frame, which is named when it is shown */
    enum tone tone;
    uint32_t frame;
    int bar_column, bar_width; /* there the text holds a letter of a phase for each cell */
    struct sheet_link link;
};

struct sheet {
    int width;
    uint32_t group; /* if set, only its members are to be listed */
    ARRAY(struct sheet_line) lines;
    struct sheet_link link; /* what new lines get */
};

void sheet_deinit(struct sheet *sheet);

/* The line lasts until the next is added. */
struct sheet_line *sheet_add(struct sheet *sheet, enum tone tone, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
/* Over as many lines as it needs, of which the first begins with `lead`. */
void sheet_add_paragraph(struct sheet *sheet, enum tone tone, const char *lead, const char *text);
/* `whole` takes the full width. */
void sheet_add_bar(struct sheet_line *line, const uint64_t by_phase[PHASES], uint64_t whole,
                   int width);
/* The sentence on a step of that many nanoseconds. */
void sheet_add_step(struct sheet *sheet, enum tone tone, uint64_t step);
void sheet_line_add_text(const struct sheet_line *line, struct names *names, struct buffer *out);

/* Says so if it has none. */
bool sheet_has_training(struct sheet *sheet, const struct training *training);
/* Of a job on several hosts: the ranks of which there is no data, if any. */
void sheet_add_absences(struct sheet *sheet, const struct training *training);

typedef void sheet_writer(struct sheet *sheet, const struct training *training);

sheet_writer overview_write, phases_write, ops_write, modules_write, ranks_write;

/* The heaviest stacks behind a link. */
void evidence_write(struct sheet *sheet, const struct training *training, struct sheet_link link);
