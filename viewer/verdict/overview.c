#include "viewer/verdict/overview.h"

#include "viewer/analysis/thread_table.h"
#include "viewer/names/labels.h"
#include "viewer/verdict/sheet.h"

#define BAR_WIDTH 12
#define WIDE_FROM 110 /* columns */
#define MOSTLY_WIDTH 19

static bool has_ended(const struct study *study, uint32_t thread)
{
    return study->snapshot.threads.items[thread].activity.state == RING_THREAD_GONE;
}

struct overview_row *overview_rows(const struct training *training, size_t *count)
{
    const struct study *study = training->study;
    const struct profile *profile = &study->feed->profile;
    ARRAY(struct overview_row) rows = {0};
    AUTO_FREE bool *is_listed = alloc_zeroed(profile->processes.count * sizeof(*is_listed));
    array_each (trainer, &training->trainers) {
        array_push(&rows, (struct overview_row){trainer->thread, trainer});
        is_listed[trainer->process] = true;
    }
    size_t threads;
    AUTO_FREE uint32_t *order = threads_in_order(study, &threads);
    for (size_t i = 0; i < threads; i++) {
        uint32_t process = profile->threads.items[order[i]].process;
        if (!is_listed[process] && (!has_ended(study, order[i]) || has_ended(study, order[0])))
            array_push(&rows, (struct overview_row){order[i], NULL});
        is_listed[process] |= !has_ended(study, order[i]) || has_ended(study, order[0]);
    }
    *count = rows.count;
    return rows.items;
}

void overview_add_now(const struct training *training, const struct overview_row *row,
                      struct buffer *out)
{
    const struct thread_summary *where = &training->study->snapshot.threads.items[row->thread];
    bool has_stack = where->node && where->activity.state != RING_THREAD_GONE;
    if (has_stack)
        buffer_printf(
            out, "%s, ",
            names_frame(training->study->names, stack_place(training->reader, where->node)));
    thread_add_whereabouts(training->study, where, out);
}

static void add_finding(struct sheet *sheet, const struct finding *finding, size_t number,
                        size_t count)
{
    AUTO_FREE char *lead = count > 1 ? alloc_printf("%zu. ", number + 1) : alloc_string("");
    AUTO_FREE char *try = alloc_printf("%*sTry ", (int)strlen(lead), "");
    sheet->link =
        (struct sheet_link){finding->evidence.count ? LINK_FINDING : LINK_NONE, finding->id};
    sheet_add_paragraph(sheet, finding->is_alarm ? TONE_ALARM : TONE_CALM, lead,
                        buffer_text(&finding->text));
    if (finding->advice.size)
        sheet_add_paragraph(sheet, TONE_PLAIN, try, buffer_text(&finding->advice));
    sheet->link = (struct sheet_link){0};
    sheet_add(sheet, TONE_PLAIN, "%s", "");
}

static void add_who(const struct training *training, const struct overview_row *row, int width,
                    struct buffer *out)
{
    const struct profile *profile = &training->study->feed->profile;
    const struct profile_process *process =
        &profile->processes.items[profile->threads.items[row->thread].process];
    AUTO_BUFFER struct buffer who = {0};
    if (process->role == RING_ROLE_RANK)
        buffer_printf(&who, "rank %d", process->rank);
    else if (process->role == RING_ROLE_WORKER && process->rank >= 0)
        buffer_printf(&who, "worker of %d", process->rank);
    else if (process->role == RING_ROLE_WORKER || process->role == RING_ROLE_LAUNCHER)
        buffer_add_string(&who, label_of_role(process->role));
    else
        text_add_clean(&who, profile->strings.items[process->name]);
    buffer_printf(out, "%7u ", process->pid);
    text_add_fitted(out, buffer_text(&who), width);
}

static void add_split(struct sheet_line *line, const struct training *training,
                      const struct overview_row *row, int width)
{
    const struct study *study = training->study;
    AUTO_FREE char *mostly = NULL;
    if (row->trainer) {
        enum phase most = 0;
        for (enum phase phase = 0; phase < PHASES; phase++)
            most = row->trainer->by_phase[phase] > row->trainer->by_phase[most] ? phase : most;
        sheet_add_bar(line, row->trainer->by_phase, row->trainer->total, width);
        mostly = alloc_printf(
            " %s %s",
            finding_percent(share_of(row->trainer->by_phase[most], row->trainer->total)).text,
            phases[most].name);
    } else {
        const struct thread_summary *thread = &study->snapshot.threads.items[row->thread];
        uint64_t whole =
            study->health.has_waits ? thread->total : window_length(study_covered(study));
        double running = share_of(least_of(thread->by_state[RING_THREAD_RUNNING], whole), whole);
        for (int cell = 0; cell < width; cell++)
            buffer_add_string(&line->text, cell < (int)part_of(width, running) ? "#" : " ");
        mostly = alloc_printf(" %s on a CPU", finding_percent(running).text);
    }
    text_add_fitted(&line->text, mostly, MOSTLY_WIDTH + 1);
}

static void add_key(struct sheet *sheet, const struct training *training)
{
    AUTO_BUFFER struct buffer text = {0};
    for (size_t i = 1; i <= PHASES; i++) {
        double share = share_of(training->by_phase[i % PHASES], training->total);
        if (share >= 0.005)
            buffer_printf(&text, "%s%s %s %s", text.size ? ", " : "", phases[i % PHASES].letter,
                          phases[i % PHASES].name, finding_percent(share).text);
    }
    uint64_t step = training_step_time(training);
    sheet_add(sheet, TONE_PLAIN, "%s", "");
    sheet_add_paragraph(sheet, TONE_FAINT, "", buffer_text(&text));
    if (step)
        sheet_add(sheet, TONE_FAINT,
                  "A step (one forward and backward pass) takes %s: %.3g a second.",
                  text_latency(step).text, share_of(SECOND, step));
}

void overview_write(struct sheet *sheet, const struct training *training)
{
    struct findings findings = findings_of(training);
    for (size_t i = 0; i < findings.all.count; i++)
        add_finding(sheet, &findings.all.items[i], i, findings.all.count);
    findings_deinit(&findings);

    int bar = sheet->width >= WIDE_FROM ? 2 * BAR_WIDTH : BAR_WIDTH,
        who = sheet->width >= WIDE_FROM ? 16 : 12;
    size_t count;
    AUTO_FREE struct overview_row *rows = overview_rows(training, &count);
    if (count)
        sheet_add(sheet, TONE_TITLES, "    PID %-*s%-*s %-*sNOW", who, "WHO", bar, "TIME",
                  MOSTLY_WIDTH, "MOSTLY");
    for (size_t i = 0; i < count; i++) {
        sheet->link = (struct sheet_link){LINK_THREAD, rows[i].thread};
        struct sheet_line *line = sheet_add(sheet, TONE_PLAIN, "%s", "");
        add_who(training, &rows[i], who, &line->text);
        add_split(line, training, &rows[i], bar);
        overview_add_now(training, &rows[i], &line->text);
    }
    sheet->link = (struct sheet_link){0};
    if (training->total)
        add_key(sheet, training);
}
