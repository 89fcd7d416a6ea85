/* The sheets of `phases`, `ops` and `modules`. */
#include "viewer/names/labels.h"
#include "viewer/verdict/module_table.h"
#include "viewer/verdict/operator_table.h"
#include "viewer/views/sheet.h"

#define BAR_WIDTH 20
#define UNKNOWN_TOLD_FROM 0.01

static struct short_text percent_of(const struct training *training, uint64_t weight)
{
    return text_percent(share_of(weight, training->total));
}

static void add_phase(struct sheet *sheet, const struct training *training, enum phase phase,
                      uint64_t step)
{
    uint64_t alone[PHASES] = {0}, weight = alone[phase] = training->by_phase[phase];
    struct stack_list stacks = {0};
    array_each (trainer, &training->trainers)
        if (trainer->by_phase[phase])
            stacks_select(training->classifier, &trainer->by_line,
                          (struct criteria){.phases = BIT(phase)}, &stacks);
    uint32_t frame = stacks_hot_spot(training->classifier, &stacks).frame;
    array_deinit(&stacks);
    sheet->link = (struct sheet_link){LINK_PHASE, phase};
    struct sheet_line *line =
        sheet_add(sheet, TONE_PLAIN, "%6s %8s  %-13s ", percent_of(training, weight).text,
                  step ? text_latency(part_of(step, share_of(weight, training->total))).text
                       : text_duration(weight).text,
                  phases[phase].name);
    sheet_add_bar(line, alone, training->total, BAR_WIDTH * 3 / 4);
    buffer_printf(&line->text, " %s", frame ? names_frame(training->analysis->names, frame) : "");
}

void phases_write(struct sheet *sheet, const struct training *training)
{
    if (!sheet_has_training(sheet, training))
        return;
    uint64_t step = training_step_time(training);
    /* Shares of a mode or a pattern are not those of a step. */
    bool is_whole = training->analysis->query.mode == &modes[MODE_WALL] &&
                    !training->analysis->grep.pattern.text;
    sheet_add(sheet, TONE_TITLES, "%6s %8s  %-13s %*s %s", "SHARE",
              step && is_whole ? "A STEP" : "TIME", "PHASE", BAR_WIDTH * 3 / 4, "", "MOSTLY AT");
    for (size_t i = 1; i <= PHASES; i++)
        if (training->by_phase[i % PHASES])
            add_phase(sheet, training, i % PHASES, is_whole ? step : 0);
    sheet->link = (struct sheet_link){0};
    sheet_add(sheet, TONE_PLAIN, "%s", "");
    if (step)
        sheet_add_step(sheet, TONE_STRONG, step);
    else
        sheet_add(sheet, TONE_FAINT,
                  "No step time: steps are too few, too uneven, or too short for %.0f Hz.",
                  training->analysis->health.rate);
}

void ops_write(struct sheet *sheet, const struct training *training)
{
    if (!sheet_has_training(sheet, training))
        return;
    struct operator_table table = operators_of(training);
    bool has_driver = false;
    array_each (row, &table.rows)
        has_driver |= row->in_driver || row->launches;
    if (share_of(table.unknown, training->total) >= UNKNOWN_TOLD_FROM)
        sheet_add(sheet, TONE_STRONG,
                  "%s of the time has no native frames, so its operators are unknown.",
                  percent_of(training, table.unknown).text);
    if (table.rows.count)
        sheet_add(sheet, TONE_TITLES, "  SELF   TOTAL     TIME%s  OPERATOR",
                  has_driver ? "   DRIVER   LAUNCHES" : "");
    else
        sheet_add(sheet, TONE_PLAIN, "No operator has been seen.");
    array_each (row, &table.rows) {
        sheet->link = (struct sheet_link){LINK_OPERATOR, row->name};
        struct sheet_line *line =
            sheet_add(sheet, TONE_PLAIN, "%6s %7s %8s", percent_of(training, row->self).text,
                      percent_of(training, row->total).text, text_duration(row->self).text);
        AUTO_FREE char *launches =
            alloc_printf("%s%s", row->is_estimated ? "~" : "",
                         row->launches ? text_count(row->launches).text : "-");
        if (has_driver)
            buffer_printf(&line->text, " %8s %10s",
                          row->in_driver ? text_duration(row->in_driver).text : "-", launches);
        buffer_add_string(&line->text, "  ");
        text_add_clean(&line->text, training->classifier->profile->strings.items[row->name]);
    }
    array_deinit(&table.rows);
}

void modules_write(struct sheet *sheet, const struct training *training)
{
    if (!sheet_has_training(sheet, training))
        return;
    struct module_table tree = modules_as_tree(training);
    if (tree.rows.count)
        sheet_add(sheet, TONE_TITLES,
                  " TOTAL    SELF     TIME  MODULE (forward passes, recomputed ones too)");
    else
        sheet_add(sheet, TONE_PLAIN, "No module's forward has been seen.");
    array_each (row, &tree.rows) {
        sheet->link = (struct sheet_link){LINK_MODULE, row->path};
        struct sheet_line *line =
            sheet_add(sheet, TONE_PLAIN, "%6s %7s %8s  %*s", percent_of(training, row->total).text,
                      percent_of(training, row->self).text, text_duration(row->total).text,
                      2 * row->depth, "");
        text_add_clean(&line->text, training->classifier->profile->strings.items[row->name]);
    }
    array_deinit(&tree.rows);
}
