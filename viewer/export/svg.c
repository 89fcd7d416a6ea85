/* A flame graph that needs no other file. It is drawn here, so that it shows where scripts do not
 * run; svg.js adds zooming and searching. Names appear only as XML text, never in the script. */
#include "viewer/analysis/analysis_text.h"
#include "viewer/classify/driver_stack.h"
#include "viewer/export/caption.h"
#include "viewer/export/format.h"

#include <inttypes.h>

#define BOXES_MAX 30000 /* a browser slows down beyond that */
#define ROW_HEIGHT 18
#define HEADING_HEIGHT 112
/* Shares of the width; svg.js has the same. */
#define NARROWEST_SHOWN 0.0004
#define NARROWEST_NAMED 0.015

#define EMBED_TEXT(name, path)                                                              \
    __asm__(".pushsection .rodata\n" #name ": .incbin \"" path "\"\n.byte 0\n.popsection"); \
    extern const char(name)[] __attribute__((visibility("hidden")))

EMBED_TEXT(svg_script, "viewer/export/svg.js");
EMBED_TEXT(svg_style, "viewer/export/svg.css");

struct box {
    uint32_t call, depth;
    uint64_t offset, total; /* the time to its left, and its own */
};

struct picture {
    struct call_tree tree;
    ARRAY(struct box) boxes; /* row by row, and left to right */
    bool is_whole;
};

static void write_text(const char *text, FILE *out)
{
    for (struct cursor rest = cursor_over(span_of_string(text)); rest.left;) {
        const uint8_t *start = rest.at;
        uint32_t character = text_take_utf8(&rest);
        if (character == '<' || character == '>' || character == '&')
            fprintf(out, "&#%u;", character);
        else if (character == 0xfffe || character == 0xffff) /* XML has no way to say these */
            fprintf(out, "\\u%04x", character);
        else
            fwrite(start, 1, rest.at - start, out);
    }
}

static int largest_first(const void *left, const void *right)
{
    const struct box *a = left, *b = right;
    return a->total != b->total ? COMPARE(b->total, a->total) : COMPARE(a->call, b->call);
}

/* Calls of no more time than this are left out. */
static uint64_t time_too_small(const struct call_tree *tree)
{
    AUTO_ARRAY ARRAY(struct box) all = {0};
    array_each (call, &tree->calls)
        array_push(&all, (struct box){.total = call->weights.total});
    array_sort(&all, largest_first);
    return all.count > BOXES_MAX ? all.items[BOXES_MAX].total : 0;
}

static void lay_out(struct picture *picture)
{
    const struct tree_call *calls = picture->tree.calls.items;
    uint64_t too_small = time_too_small(&picture->tree);
    picture->is_whole = !too_small;
    array_push(&picture->boxes,
               (struct box){.call = CALL_ROOT, .total = calls[CALL_ROOT].weights.total});
    for (size_t i = 0; i < picture->boxes.count; i++) {
        struct box parent = picture->boxes.items[i];
        size_t first = picture->boxes.count;
        for (uint32_t id = calls[parent.call].first_child; id; id = calls[id].next_sibling)
            if (calls[id].weights.total > too_small)
                array_push(&picture->boxes,
                           (struct box){id, parent.depth + 1, 0, calls[id].weights.total});
        struct box *callees = picture->boxes.items + first;
        size_t count = picture->boxes.count - first;
        qsort(callees, count, sizeof(*callees), largest_first);
        for (size_t k = 0; k < count; k++)
            callees[k].offset = k ? callees[k - 1].offset + callees[k - 1].total : parent.offset;
    }
}

static void write_box(const struct picture *picture, const struct box *box, FILE *out)
{
    const struct call_tree *tree = &picture->tree;
    uint32_t function = tree->calls.items[box->call].function;
    uint64_t whole = tree->calls.items[CALL_ROOT].weights.total;
    uint64_t waiting = tree->calls.items[box->call].weights.waiting;
    const char *name = box->depth ? names_function(tree->names, function) : "all";
    const char *kind = box->depth && function_is_in_driver(tree->profile, function)
                           ? "cuda"
                           : names_kind(tree->names, function);
    double share = share_of(box->total, whole);
    const char *size = share < NARROWEST_SHOWN   ? " hidden"
                       : share < NARROWEST_NAMED ? " narrow"
                                                 : "";
    fprintf(out,
            "<svg class=\"%s%s\" x=\"%.4f%%\" y=\"%u\" width=\"%.4f%%\" height=\"%d\" "
            "data-left=\"%" PRIu64 "\" data-time=\"%" PRIu64 "\"><title>",
            kind, size, 100 * share_of(box->offset, whole), box->depth * ROW_HEIGHT, 100 * share,
            ROW_HEIGHT, box->offset, box->total);
    write_text(name, out);
    fputs("\n", out);
    write_text(text_percent(share).text, out);
    fprintf(out, ", %s", text_latency(box->total).text);
    if (waiting) {
        fputs(", of which ", out);
        write_text(text_percent(share_of(waiting, box->total)).text, out);
        fputs(" waiting", out);
    }
    fputs("</title><rect width=\"100%\" height=\"100%\"/>", out);
    if (waiting)
        fprintf(out, "<rect class=\"waiting\" y=\"%d\" width=\"%.2f%%\" height=\"3\"/>",
                ROW_HEIGHT - 4, 100 * share_of(waiting, box->total));
    fputs("<text x=\"4\" y=\"13\">", out);
    write_text(name, out);
    fputs("</text></svg>\n", out);
}

static void write_line(const char *id, int y, const char *text, FILE *out)
{
    fprintf(out, "<text id=\"%s\" x=\"1%%\" y=\"%d\">", id, y);
    write_text(text, out);
    fputs("</text>\n", out);
}

static void write_heading(const struct analysis *analysis, const struct caption *caption, FILE *out)
{
    static const char *const legend[][2] = {{"python", "Python"},
                                            {"native", "native"},
                                            {"kernel", "kernel"},
                                            {"cuda", "CUDA"},
                                            {"waiting", "waiting"}};
    write_line("title", 24, caption->title, out);
    write_line("summary", 43, caption->summary, out);
    write_line("warning", 60,
               caption->warning  ? caption->warning
               : analysis->total ? ""
                                 : analysis_why_empty(analysis),
               out);
    write_line("detail", HEADING_HEIGHT - 8, "", out);
    fputs("<svg x=\"1%\" y=\"67\" width=\"98%\" height=\"24\">\n", out);
    for (size_t i = 0; i < COUNT_OF(legend); i++)
        fprintf(out,
                "<g class=\"%s\" transform=\"translate(%zu 6)\"><rect width=\"12\" height=\"12\"/>"
                "<text x=\"16\" y=\"10\">%s</text></g>\n",
                legend[i][0], 72 * i, legend[i][1]);
    fputs("<foreignObject id=\"controls\" class=\"hidden\" width=\"100%\" height=\"24\">"
          "<div xmlns=\"http://www.w3.org/1999/xhtml\"><span id=\"matched\"/>"
          "<input id=\"search\" placeholder=\"Search (/)\" spellcheck=\"false\"/>"
          "<button id=\"reset\">Zoom out (Esc)</button></div></foreignObject>\n</svg>\n",
          out);
}

static void write_svg(struct analysis *analysis, FILE *out)
{
    struct picture picture = {.tree = analysis_new_tree(analysis, false)};
    call_tree_weigh(&picture.tree, analysis->shown.items, analysis->shown.count);
    lay_out(&picture);
    uint32_t rows = picture.boxes.items[picture.boxes.count - 1].depth + 1;

    fprintf(out,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"100%%\" height=\"%u\">\n"
            "<style><![CDATA[\n%s]]></style>\n"
            "<rect id=\"paper\" width=\"100%%\" height=\"100%%\"/>\n"
            "<svg id=\"boxes\" x=\"1%%\" y=\"%d\" width=\"98%%\" data-whole=\"%d\">\n",
            HEADING_HEIGHT + (rows + 1) * ROW_HEIGHT, svg_style, HEADING_HEIGHT, picture.is_whole);
    array_each (box, &picture.boxes)
        write_box(&picture, box, out);
    fputs("</svg>\n", out);
    AUTO_CAPTION struct caption caption = caption_of(analysis);
    write_heading(analysis, &caption, out);
    fprintf(out, "<script><![CDATA[\n%s]]></script>\n</svg>\n", svg_script);

    array_deinit(&picture.boxes);
    call_tree_deinit(&picture.tree);
}

const struct format svg_format = {"svg", .write = write_svg};
