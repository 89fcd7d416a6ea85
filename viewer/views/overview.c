#include "viewer/views/overview.h"

#include "viewer/analysis/thread_list.h"
#include "viewer/verdict/absent_ranks.h"
#include "viewer/verdict/finding_text.h"

static bool has_ended(const struct analysis *analysis, uint32_t thread)
{
    return analysis->snapshot.threads.items[thread].activity.state == RING_THREAD_GONE;
}

struct overview_row *overview_rows(const struct training *training, size_t *count)
{
    const struct analysis *analysis = training->analysis;
    const struct profile *profile = &analysis->feed->profile;
    ARRAY(struct overview_row) rows = {0};
    AUTO_FREE bool *is_listed = alloc_zeroed(profile->processes.count * sizeof(*is_listed));
    array_each (trainer, &training->trainers) {
        array_push(&rows, (struct overview_row){trainer->thread, trainer});
        is_listed[trainer->process] = true;
    }
    size_t threads;
    AUTO_FREE uint32_t *order = threads_in_order(analysis, &threads);
    for (size_t i = 0; i < threads; i++) {
        uint32_t process = profile->threads.items[order[i]].process;
        if (!is_listed[process] &&
            (!has_ended(analysis, order[i]) || has_ended(analysis, order[0])))
            array_push(&rows, (struct overview_row){order[i], NULL});
        is_listed[process] |= !has_ended(analysis, order[i]) || has_ended(analysis, order[0]);
    }
    *count = rows.count;
    return rows.items;
}

void overview_add_now(const struct training *training, const struct overview_row *row,
                      struct buffer *out)
{
    const struct thread_summary *where = &training->analysis->snapshot.threads.items[row->thread];
    bool has_stack = where->node && where->activity.state != RING_THREAD_GONE;
    uint64_t silence = thread_silence(training->analysis, row->thread);
    if (silence) {
        buffer_printf(out, "no data for %s", text_duration(silence).text);
        return;
    }
    if (has_stack)
        buffer_printf(out, "%s, ",
                      names_frame(training->analysis->names,
                                  stack_location(training->classifier, where->node)));
    thread_add_state(training->analysis, where, out);
}

static void add_finding(struct sheet *sheet, const struct training *training,
                        const struct finding *finding, size_t number, size_t count)
{
    AUTO_FREE char *text =
        finding_text(finding, training->classifier->profile, training->analysis->names);
    AUTO_FREE char *advice = finding_advice(finding);
    AUTO_FREE char *lead = count > 1 ? alloc_printf("%zu. ", number + 1) : alloc_string("");
    AUTO_FREE char *try = alloc_printf("%*sTry ", (int)strlen(lead), "");
    sheet->link =
        (struct sheet_link){finding->evidence.count ? LINK_FINDING : LINK_NONE, finding->id};
    sheet_add_paragraph(sheet, finding->is_alarm ? TONE_ALARM : TONE_CALM, lead, text);
    if (advice)
        sheet_add_paragraph(sheet, TONE_PLAIN, try, advice);
    sheet->link = (struct sheet_link){0};
    sheet_add(sheet, TONE_PLAIN, "%s", "");
}

static void add_key(struct sheet *sheet, const struct training *training)
{
    AUTO_BUFFER struct buffer text = {0};
    for (size_t i = 1; i <= PHASES; i++) {
        double share = share_of(training->by_phase[i % PHASES], training->total);
        if (share >= 0.005)
            buffer_printf(&text, "%s%s %s %s", text.size ? ", " : "", phases[i % PHASES].letter,
                          phases[i % PHASES].name, text_whole_percent(share).text);
    }
    uint64_t step = training_step_time(training);
    sheet_add(sheet, TONE_PLAIN, "%s", "");
    sheet_add_paragraph(sheet, TONE_FAINT, "", buffer_text(&text));
    if (step)
        sheet_add_step(sheet, TONE_FAINT, step);
}

void overview_write(struct sheet *sheet, const struct training *training)
{
    struct findings findings = findings_of(training, false);
    const struct finding *hang = findings.all.items[0].stands_alone ? findings.all.items : NULL;
    for (size_t i = 0; !sheet->group && i < findings.all.count; i++)
        add_finding(sheet, training, &findings.all.items[i], i, findings.all.count);
    if (!sheet->group && !hang)
        sheet_add_absences(sheet, training);
    overview_add_table(sheet, training, hang ? &hang->processes : &(struct process_set){0});
    findings_deinit(&findings);
    if (training->total && !sheet->group)
        add_key(sheet, training);
}
