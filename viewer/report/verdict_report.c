/* `overview`, `phases`, `ops`, `modules` and `ranks`. */
#include "viewer/names/labels.h"
#include "viewer/report/report.h"
#include "viewer/verdict/finding_text.h"
#include "viewer/verdict/module_table.h"
#include "viewer/verdict/operator_table.h"
#include "viewer/views/overview.h"
#include "viewer/views/sheet.h"

static void print_sheet(sheet_writer *write, struct analysis *analysis, FILE *out)
{
    struct training training = {0};
    struct sheet sheet = {.width = report_width()};
    training_compute(&training, analysis);
    write(&sheet, &training);
    array_each (line, &sheet.lines)
        fprintf(out, "%s\n", buffer_text(&line->text));
    sheet_deinit(&sheet);
    training_deinit(&training);
}

static json_object *add_row(json_object *rows, const char *name, double share)
{
    json_object *row = json_object_new_object();
    json_add_text(row, "name", name);
    json_add_number(row, "share", share);
    json_object_array_add(rows, row);
    return row;
}

static json_object *add_timed_row(json_object *rows, const struct training *training, uint32_t name,
                                  uint64_t self, uint64_t total)
{
    AUTO_FREE char *text = text_clean(training->classifier->profile->strings.items[name]);
    json_object *row = add_row(rows, text, share_of(self, training->total));
    json_add_number(row, "total", share_of(total, training->total));
    json_add_seconds(row, "seconds", self);
    return row;
}

static void add_step(json_object *into, uint64_t step)
{
    if (step) {
        json_add_seconds(into, "step_seconds", step);
        json_add_number(into, "steps_per_second", share_of(SECOND, step));
    }
}

static void add_phases(json_object *row, const uint64_t by_phase[PHASES], uint64_t total)
{
    json_object *split = json_object_new_object();
    for (enum phase phase = 0; phase < PHASES; phase++)
        json_add_number(split, phases[phase].name, share_of(by_phase[phase], total));
    json_object_object_add(row, "phases", split);
}

static json_object *add_thread_row(json_object *rows, const struct training *training,
                                   uint32_t thread, const struct trainer *trainer)
{
    const struct profile *profile = training->classifier->profile;
    uint32_t process = profile->threads.items[thread].process;
    AUTO_FREE char *name =
        trainer ? trainer_label(training, trainer) : label_of_process(profile, process);
    json_object *row = add_row(rows, name, trainer ? share_of(trainer->total, training->total) : 0);
    json_add_process(row, profile, process);
    json_add_count(row, "tid", profile->threads.items[thread].tid);
    if (trainer) {
        add_phases(row, trainer->by_phase, trainer->total);
        add_step(row, trainer_step_time(training, trainer));
    }
    return row;
}

static void describe_finding(const struct training *training, const struct finding *finding,
                             json_object *into)
{
    json_object *object = json_object_new_object();
    const struct profile *profile = training->classifier->profile;
    AUTO_FREE char *text = finding_text(finding, profile, training->analysis->names);
    AUTO_FREE char *advice = finding_advice(finding);
    json_add_text(object, "kind", finding->kind);
    json_add_text(object, "text", text);
    if (finding->processes.count) {
        const struct profile_process *worst =
            &profile->processes.items[finding->processes.items[0]];
        if (worst->rank >= 0)
            json_add_count(object, "rank", worst->rank);
        json_add_string(object, "host", profile, worst->host);
        json_add_process_set(object, profile, &finding->processes);
    }
    if (finding->share >= 0)
        json_add_number(object, "share", finding->share);
    if (finding->frame)
        json_add_text(object, "line", names_frame(training->analysis->names, finding->frame));
    if (advice)
        json_add_text(object, "try", advice);
    json_object_array_add(into, object);
}

static void describe_missing(const struct training *training, json_object *into)
{
    struct rank_ranges missing = ranks_missing(training->classifier->profile);
    json_object *list = json_add_array(into, "missing_ranks");
    array_each (range, &missing) {
        json_object *object = json_object_new_object();
        json_add_count(object, "first", range->first);
        json_add_count(object, "last", range->last);
        json_object_array_add(list, object);
    }
    array_deinit(&missing);
}

static void describe_overview(const struct training *training, json_object *into)
{
    struct findings findings = findings_of(training, false);
    json_object *list = json_add_array(into, "findings"), *rows = json_add_array(into, "rows");
    array_each (finding, &findings.all)
        describe_finding(training, finding, list);
    findings_deinit(&findings);
    size_t count;
    AUTO_FREE struct overview_row *all = overview_rows(training, &count);
    for (size_t i = 0; i < count; i++) {
        AUTO_BUFFER struct buffer now = {0};
        overview_add_now(training, &all[i], &now);
        json_add_text(add_thread_row(rows, training, all[i].thread, all[i].trainer), "now",
                      buffer_text(&now));
    }
    json_sort_by_share(rows);
    add_step(into, training_step_time(training));
    describe_missing(training, into);
}

static void describe_phases(const struct training *training, json_object *into)
{
    json_object *rows = json_add_array(into, "rows"), *threads = json_add_array(into, "threads");
    for (enum phase phase = 0; training->total && phase < PHASES; phase++) {
        double share = share_of(training->by_phase[phase], training->total);
        json_object *row = add_row(rows, phases[phase].name, share);
        json_add_number(row, "total", share);
        json_add_seconds(row, "seconds", training->by_phase[phase]);
    }
    json_sort_by_share(rows);
    array_each (trainer, &training->trainers)
        add_thread_row(threads, training, trainer->thread, trainer);
    add_step(into, training_step_time(training));
}

static void describe_ops(const struct training *training, json_object *into)
{
    struct operator_table table = operators_of(training);
    json_add_number(into, "unknown", share_of(table.unknown, training->total));
    json_object *rows = json_add_array(into, "rows");
    array_each (each, &table.rows) {
        json_object *row = add_timed_row(rows, training, each->name, each->self, each->total);
        json_add_seconds(row, "driver_seconds", each->in_driver);
        json_add_count(row, "launches", each->launches);
        json_add_flag(row, "estimated", each->is_estimated);
    }
    array_deinit(&table.rows);
}

static void describe_modules(const struct training *training, json_object *into)
{
    struct module_table classes = modules_by_class(training), tree = modules_as_tree(training);
    json_object *rows = json_add_array(into, "rows"), *paths = json_add_array(into, "tree");
    array_each (row, &classes.rows)
        add_timed_row(rows, training, row->name, row->self, row->total);
    array_each (row, &tree.rows)
        json_add_count(add_timed_row(paths, training, row->name, row->self, row->total), "depth",
                       row->depth);
    array_deinit(&classes.rows);
    array_deinit(&tree.rows);
}

static void add_difference(json_object *row, const struct training *training, uint32_t frame,
                           double share, double others)
{
    if (!frame)
        return;
    json_object *difference = json_object_new_object();
    json_add_text(difference, "name", names_frame(training->analysis->names, frame));
    json_add_number(difference, "share", share);
    json_add_number(difference, "others", others);
    json_object_object_add(row, "differs", difference);
}

static void describe_rank_groups(const struct training *training, const struct rank_table *table,
                                 json_object *list)
{
    struct rank_groups groups = rank_groups_of(table);
    array_each (group, &groups.all) {
        AUTO_BUFFER struct buffer name = {0};
        process_set_add_text(&group->ranks, training->classifier->profile, ANY_WIDTH, &name);
        json_object *row =
            add_row(list, buffer_text(&name), share_of(group->total, training->total));
        json_add_process_set(row, training->classifier->profile, &group->ranks);
        add_phases(row, group->by_phase, group->total);
        json_add_number(row, "waiting", group->waiting);
        json_add_flag(row, "late", group->is_late);
        add_difference(row, training, group->frame, group->own_share, group->others_share);
    }
    rank_groups_deinit(&groups);
}

static void describe_ranks(const struct training *training, json_object *into)
{
    struct rank_table table = ranks_compare(training);
    json_object *rows = json_add_array(into, "rows");
    array_each (each, &table.rows) {
        json_object *row = add_thread_row(rows, training, each->trainer->thread, each->trainer);
        json_add_number(row, "waiting", each->waiting);
        json_add_flag(row, "late", each->is_late);
        add_difference(row, training, each->frame, each->own_share, each->others_share);
    }
    json_sort_by_share(rows);
    describe_rank_groups(training, &table, json_add_array(into, "groups"));
    describe_missing(training, into);
    array_deinit(&table.rows);
}

static void describe_with(void (*describe)(const struct training *, json_object *),
                          struct analysis *analysis, json_object *into)
{
    struct training training = {0};
    training_compute(&training, analysis);
    json_add_seconds(into, "seconds", training.total);
    describe(&training, into);
    training_deinit(&training);
}

#define VERDICT_REPORT(name)                                                             \
    void name##_print(struct analysis *analysis,                                         \
                      struct arrangement arrangement __attribute__((unused)), FILE *out) \
    {                                                                                    \
        print_sheet(name##_write, analysis, out);                                        \
    }                                                                                    \
    void name##_describe(struct analysis *analysis,                                      \
                         struct arrangement arrangement __attribute__((unused)),         \
                         json_object *into)                                              \
    {                                                                                    \
        describe_with(describe_##name, analysis, into);                                  \
    }

VERDICT_REPORT(overview)
VERDICT_REPORT(phases)
VERDICT_REPORT(ops)
VERDICT_REPORT(modules)
VERDICT_REPORT(ranks)
