/* The sheet of `ranks`: a row for each rank, or for each group of them. */
#include "viewer/views/sheet.h"

#define BAR_MIN 8
#define BAR_MAX 20
#define LABEL_MIN 15
#define LABEL_MAX 40
#define NUMBERS_WIDTH 45

struct layout {
    int label, bar;
};

static struct layout layout_of(const struct sheet *sheet, const struct profile *profile,
                               const struct rank_groups *rows)
{
    int label = LABEL_MIN, room = sheet->width - NUMBERS_WIDTH;
    int most = (int)min_u64(LABEL_MAX, max_u64(LABEL_MIN + BAR_MIN, room > 0 ? room : 0) - BAR_MIN);
    array_each (row, &rows->all) {
        AUTO_BUFFER struct buffer text = {0};
        process_set_add_text(&row->ranks, profile, most - 1, &text);
        label = (int)min_u64(most, max_u64(label, text_width(buffer_text(&text)) + 1));
    }
    int bar = room - label;
    return (struct layout){label, bar < BAR_MIN ? BAR_MIN : bar > BAR_MAX ? BAR_MAX : bar};
}

static uint64_t step_time_of(const struct training *training, const struct rank_group *group)
{
    uint64_t step = 0;
    for (size_t i = 0; !step && i < group->rows.count && i < TRAINERS_ASKED; i++)
        step = trainer_step_time(training, group->rows.items[i]->trainer);
    return step;
}

static void add_remark(struct sheet *sheet, const struct training *training,
                       const struct rank_group *group, bool names_them, bool gives_difference)
{
    AUTO_BUFFER struct buffer text = {0};
    if (names_them)
        process_set_add_text(&group->ranks, training->classifier->profile, ANY_WIDTH, &text);
    if (group->is_brief)
        buffer_printf(&text, "%stoo little was seen to compare", text.size ? ": " : "");
    if (group->is_late)
        buffer_printf(&text, "%sthe others wait for %s", text.size ? ": " : "",
                      group->rows.count > 1 ? "them" : "it");
    if (group->frame && gives_difference)
        buffer_printf(&text, "%s%s in %s, against %s for the others", text.size ? ": " : "",
                      text_percent_range(group->least_share, group->most_share).text,
                      names_frame(training->analysis->names, group->frame),
                      text_whole_percent(group->others_share).text);
    if (text.size)
        sheet_add_paragraph(sheet, group->is_late ? TONE_ALARM : TONE_FAINT, "    ",
                            buffer_text(&text));
}

static void add_row(struct sheet *sheet, const struct training *training,
                    const struct rank_group *group, struct layout layout, bool gives_difference)
{
    static const enum phase shown[] = {PHASE_DATA,      PHASE_FORWARD,       PHASE_BACKWARD,
                                       PHASE_OPTIMIZER, PHASE_COMMUNICATION, PHASE_OTHER};
    AUTO_BUFFER struct buffer label = {0};
    bool fits = process_set_add_text(&group->ranks, training->classifier->profile, layout.label - 1,
                                     &label);
    uint64_t step = step_time_of(training, group);
    sheet->link = group->rows.count > 1
                      ? (struct sheet_link){LINK_GROUP, group->id}
                      : (struct sheet_link){LINK_THREAD, group->rows.items[0]->trainer->thread};
    struct sheet_line *line = sheet_add(sheet, group->is_late ? TONE_ALARM : TONE_PLAIN, "%s", "");
    text_add_fitted(&line->text, buffer_text(&label), layout.label);
    sheet_add_bar(line, group->by_phase, group->total, layout.bar);
    buffer_printf(&line->text, " %5s %7s", text_whole_percent(group->waiting).text,
                  step ? text_latency(step).text : "-");
    for (size_t i = 0; i < COUNT_OF(shown); i++)
        buffer_printf(&line->text, " %4s",
                      text_whole_percent(share_of(group->by_phase[shown[i]], group->total)).text);
    add_remark(sheet, training, group, !fits, gives_difference);
}

void ranks_write(struct sheet *sheet, const struct training *training)
{
    if (!sheet_has_training(sheet, training))
        return;
    struct rank_table table = ranks_compare(training);
    bool is_grouped = table.rows.count >= RANKS_GROUPED_FROM && !sheet->group;
    struct rank_groups rows =
        is_grouped ? rank_groups_of(&table) : rank_groups_apart(&table, sheet->group);
    if (!rows.all.count) {
        array_deinit(&table.rows);
        return;
    }
    struct layout layout = layout_of(sheet, training->classifier->profile, &rows);
    sheet_add(sheet, TONE_TITLES, "%-*s%-*s WAITS    STEP DATA  FWD BACK  OPT COMM OTHER",
              layout.label, "RANK", layout.bar, "PHASES");
    array_each (row, &rows.all)
        add_row(sheet, training, row, layout, row->is_late || !table.late || is_grouped);
    sheet->link = (struct sheet_link){0};
    sheet_add(sheet, TONE_PLAIN, "%s", "");
    sheet_add_absences(sheet, training);
    sheet_add(sheet, TONE_FAINT, "WAITS: in collectives, or for its GPU.%s",
              rows.all.count < table.rows.count && is_grouped ? " A group's row is its mean." : "");
    rank_groups_deinit(&rows);
    array_deinit(&table.rows);
}
