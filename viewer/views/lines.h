/* The text of a view, as lines that each have a style. --print writes only their words. The screen
 * also shows the styles, keeps a first line of STYLE_BAR in place as titles, and lets Enter follow
 * a line's link. Zero-initialise one and set its width to start.
 *
 * Text from the job must go through text_add_clean, since nothing here removes control
 * characters. */
#pragma once

#include "viewer/analysis/analysis.h"
#include "viewer/widgets/paint.h"

enum link_kind {
    LINK_NONE,
    LINK_FINDING,
    LINK_PHASE,
    LINK_OPERATOR,
    LINK_MODULE,
    LINK_THREAD,
    LINK_GROUP /* leads to the group's members instead */
};

/* Leads to the stacks behind a line. */
struct line_link {
    enum link_kind kind;
    uint32_t id;
};

typedef void line_writer(const struct analysis *analysis, uint32_t id, struct buffer *out);

struct line {
    struct buffer text;
    line_writer *write; /* if set, it makes the text from `id` when the line is shown */
    uint32_t id;
    enum style style;
    int bar_column, bar_width; /* there the text has a phase's letter in each cell */
    struct line_link link;
    uint32_t thread; /* that the cursor selects here, for Enter and the filter */
    bool is_process; /* that thread stands for its process */
    uint64_t key;    /* if not zero, the cursor stays on this line as lines change places */
};

struct lines {
    ARRAY(struct line) all;
    int width;
    uint32_t group;        /* if not zero, the view is to list only that group's members */
    struct line_link link; /* what new lines get */
    bool is_live;          /* they may change though the analysis does not, so none are kept */
    bool repeats_cut_line; /* the screen shows the cursor's line in full, below the last */
};

void lines_deinit(struct lines *lines);

/* Each of these three returns the new line, which may be changed until the next is added. */
struct line *lines_add_empty(struct lines *lines, enum style style);
struct line *lines_add(struct lines *lines, enum style style, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
/* For long lists, and for text that names frames: `write` is called only if the line is shown. */
struct line *lines_add_lazy(struct lines *lines, enum style style, line_writer *write, uint32_t id);
/* Adds a plain line for each of the text's, which all end with \n. */
void lines_add_text(struct lines *lines, const char *text);
/* Wraps the text over as many lines as it needs, of which the first begins with `lead`. */
void lines_add_paragraph(struct lines *lines, enum style style, const char *lead, const char *text);

void line_add_text(const struct line *line, const struct analysis *analysis, struct buffer *out);
/* Ends the line with a bar of each phase's share. `whole` takes the full width. */
void line_add_bar(struct line *line, const uint64_t by_phase[PHASES], uint64_t whole, int width);
