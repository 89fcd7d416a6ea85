/* The table under the overview's findings. With many ranks, a row stands for a group of them, or
 * for the workers or launchers of a group. */
#include "viewer/analysis/thread_list.h"
#include "viewer/names/labels.h"
#include "viewer/verdict/rank_locations.h"
#include "viewer/views/overview.h"

#define BAR_WIDTH 12
#define WIDE_FROM 110 /* columns */
#define WHO_MIN 12
#define WHO_MAX 25
#define MOSTLY_WIDTH 19
#define PROCESSES_GROUPED_FROM 13 /* on several hosts, even if few of them train */
#define CULPRITS 1                /* an id that no group of ranks has */

/* Processes of one role that share a row. */
struct crew {
    uint32_t id;
    ARRAY(struct overview_row) rows;
    struct process_set processes;
    bool is_late;
    bool is_of_few; /* its ranks are not the largest group */
};

struct crews {
    ARRAY(struct crew) all;
    struct idmap indices;
};

static const struct profile_process *process_of(const struct training *training, uint32_t thread)
{
    return profile_process_of(training->classifier->profile, thread);
}

static void crews_deinit(struct crews *crews)
{
    array_each (crew, &crews->all) {
        array_deinit(&crew->rows);
        array_deinit(&crew->processes);
    }
    array_deinit(&crews->all);
    idmap_deinit(&crews->indices);
}

static struct crew *enlist(struct crews *crews, const struct training *training, uint32_t id,
                           struct overview_row row)
{
    if (!idmap_get(&crews->indices, id))
        idmap_put(&crews->indices, id, crews->all.count + 1);
    struct crew *crew = array_reach(&crews->all, idmap_get(&crews->indices, id) - 1);
    crew->id = id;
    array_push(&crew->rows, row);
    array_push(&crew->processes, training->classifier->profile->threads.items[row.thread].process);
    return crew;
}

static uint64_t rank_key(const struct profile_process *process)
{
    return key_of_pair(process->host, process->rank);
}

/* A hang may be too young to have changed its culprits' shares, so they are set apart by name. */
static void enlist_trainers(struct crews *crews, const struct training *training,
                            const struct process_set *culprits)
{
    struct rank_table table = ranks_compare(training);
    struct rank_groups groups = rank_groups_of(&table);
    AUTO_FREE bool *is_culprit =
        alloc_zeroed(training->classifier->profile->processes.count * sizeof(*is_culprit));
    array_each (process, culprits)
        is_culprit[*process] = true;
    array_each (trainer, &training->trainers)
        if (is_culprit[trainer->process])
            enlist(crews, training, CULPRITS, (struct overview_row){trainer->thread, trainer})
                ->is_late = true;
    array_each (group, &groups.all) {
        array_each (each, &group->rows) {
            const struct trainer *trainer = (*each)->trainer;
            if (!is_culprit[trainer->process])
                enlist(crews, training, group->id, (struct overview_row){trainer->thread, trainer})
                    ->is_late = group->is_late;
        }
    }
    rank_groups_deinit(&groups);
    array_deinit(&table.rows);
}

/* The ranks' groups, then the workers and helpers of each, then the rest by name. */
static struct crews crews_of(const struct training *training, const struct overview_row *rows,
                             size_t count, const struct process_set *culprits)
{
    struct crews crews = {0}, others = {0};
    enlist_trainers(&crews, training, culprits);
    struct idmap groups_by_rank = {0};
    size_t largest = 0;
    array_each (crew, &crews.all) {
        largest = max_u64(largest, crew->rows.count);
        array_each (row, &crew->rows)
            if (row->trainer->rank >= 0)
                idmap_put(&groups_by_rank, rank_key(process_of(training, row->thread)),
                          crew - crews.all.items + 1);
    }
    for (const struct overview_row *row = rows; row < rows + count; row++) {
        const struct profile_process *process = process_of(training, row->thread);
        if (row->trainer)
            continue;
        uint32_t index = idmap_get(&groups_by_rank, rank_key(process));
        const struct crew *served = index ? &crews.all.items[index - 1] : NULL;
        bool is_of_few = served && served->rows.count < largest;
        bool goes_by_name = process->role == RING_ROLE_NONE || process->role == RING_ROLE_HELPER;
        uint64_t kind = key_of_pair(process->role, goes_by_name ? process->name : 0);
        uint32_t id = hash_mix(hash_mix(0, kind), is_of_few ? served->id : 0) | BIT(31);
        enlist(&others, training, id, *row)->is_of_few = is_of_few;
    }
    for (int of_few = 1; of_few >= 0; of_few--)
        array_each (crew, &others.all)
            if (crew->is_of_few == of_few)
                array_push(&crews.all, *crew);
    others.all.count = 0;
    crews_deinit(&others);
    idmap_deinit(&groups_by_rank);
    return crews;
}

static void add_who(const struct training *training, const struct crew *crew, int width,
                    struct buffer *out)
{
    const struct profile *profile = training->classifier->profile;
    const struct profile_process *process = process_of(training, crew->rows.items[0].thread);
    size_t count = crew->rows.count;
    if (process->role == RING_ROLE_RANK || (crew->rows.items[0].trainer && count > 1)) {
        process_set_add_text(&crew->processes, profile, width, out);
        return;
    }
    if (count > 1)
        buffer_printf(out, "%s ", text_count(count).text);
    if (process->role == RING_ROLE_WORKER || process->role == RING_ROLE_LAUNCHER)
        buffer_printf(out, "%s%s", label_of_role(process->role), count > 1 ? "s" : "");
    else
        text_add_clean(out, profile->strings.items[process->name]);
    if (count == 1 && process->role == RING_ROLE_WORKER && process->rank >= 0) {
        buffer_printf(out, " of %d", process->rank);
    } else if (crew->is_of_few) {
        buffer_add_string(out, " of ");
        process_set_add_text(&crew->processes, profile, width - text_width(buffer_text(out)), out);
    } else if (process_set_host(&crew->processes, profile)) {
        label_add_host(profile, crew->processes.items[0], out);
    }
}

static void add_split(struct sheet_line *line, const struct training *training,
                      const struct crew *crew, int width)
{
    const struct analysis *analysis = training->analysis;
    uint64_t by_phase[PHASES] = {0}, whole = 0, running = 0;
    array_each (row, &crew->rows) {
        const struct thread_summary *thread = &analysis->snapshot.threads.items[row->thread];
        uint64_t own = row->trainer ? row->trainer->total
                       : analysis->health.has_waits
                           ? thread->total
                           : window_length(thread_covered(analysis, row->thread));
        whole += own;
        running += min_u64(thread->by_state[RING_THREAD_RUNNING], own);
        for (enum phase phase = 0; row->trainer && phase < PHASES; phase++)
            by_phase[phase] += row->trainer->by_phase[phase];
    }
    AUTO_FREE char *mostly = NULL;
    if (crew->rows.items[0].trainer) {
        enum phase most = 0;
        for (enum phase phase = 0; phase < PHASES; phase++)
            most = by_phase[phase] > by_phase[most] ? phase : most;
        sheet_add_bar(line, by_phase, whole, width);
        mostly = alloc_printf(" %s %s", text_whole_percent(share_of(by_phase[most], whole)).text,
                              phases[most].name);
    } else {
        double share = share_of(running, whole);
        for (int cell = 0; cell < width; cell++)
            buffer_add_string(&line->text, cell < (int)part_of(width, share) ? "#" : " ");
        mostly = alloc_printf(" %s on a CPU", text_whole_percent(share).text);
    }
    text_add_fitted(&line->text, mostly, MOSTLY_WIDTH + 1);
}

static void add_now(const struct training *training, const struct crew *crew, struct buffer *out)
{
    if (crew->rows.count == 1) {
        overview_add_now(training, crew->rows.items, out);
        return;
    }
    struct rank_locations locations = {0};
    array_each (row, &crew->rows)
        rank_locations_add(&locations, training->analysis, row->thread, 0);
    const struct rank_location *most = rank_locations_largest(&locations);
    buffer_printf(out, "%s ", locations.all.count > 1 ? text_count(most->ranks.count).text : "all");
    if (most->is_silent)
        buffer_add_string(out, "without data");
    else if (most->where.activity.state == RING_THREAD_GONE)
        buffer_add_string(out, "ended");
    else if (!most->where.node)
        buffer_add_string(out, "without a stack");
    else
        buffer_printf(out, "in %s",
                      names_frame(training->analysis->names,
                                  stack_location(training->classifier, most->where.node)));
    rank_locations_deinit(&locations);
}

static void add_rows(struct sheet *sheet, const struct training *training,
                     const struct crews *crews, bool has_pids)
{
    bool is_wide = sheet->width >= WIDE_FROM;
    int bar = is_wide ? 2 * BAR_WIDTH : BAR_WIDTH, who = WHO_MIN + 4 * is_wide,
        who_max = WHO_MAX + 12 * is_wide;
    array_each (crew, &crews->all) {
        AUTO_BUFFER struct buffer text = {0};
        add_who(training, crew, who_max - 1, &text);
        if (!has_pids || profile_has_hosts(training->classifier->profile) ||
            process_of(training, crew->rows.items[0].thread)->role == RING_ROLE_RANK)
            who = (int)min_u64(who_max, max_u64(who, text_width(buffer_text(&text)) + 1));
    }
    if (crews->all.count)
        sheet_add(sheet, TONE_TITLES, "%s%-*s%-*s %-*sNOW", has_pids ? "    PID " : "", who, "WHO",
                  bar, "TIME", MOSTLY_WIDTH, "MOSTLY");
    array_each (crew, &crews->all) {
        uint32_t thread = crew->rows.items[0].thread;
        sheet->link = crew->rows.count > 1 ? (struct sheet_link){LINK_GROUP, crew->id}
                                           : (struct sheet_link){LINK_THREAD, thread};
        struct sheet_line *line =
            sheet_add(sheet, crew->is_late ? TONE_ALARM : TONE_PLAIN, "%s", "");
        AUTO_BUFFER struct buffer text = {0};
        add_who(training, crew, who_max - 1, &text);
        if (has_pids)
            buffer_printf(&line->text, "%7u ", process_of(training, thread)->pid);
        text_add_fitted(&line->text, buffer_text(&text), who);
        add_split(line, training, crew, bar);
        add_now(training, crew, &line->text);
    }
    sheet->link = (struct sheet_link){0};
}

void overview_add_table(struct sheet *sheet, const struct training *training,
                        const struct process_set *culprits)
{
    size_t count;
    AUTO_FREE struct overview_row *rows = overview_rows(training, &count);
    bool is_grouped =
        sheet->group || training->trainers.count >= RANKS_GROUPED_FROM ||
        (profile_has_hosts(training->classifier->profile) && count >= PROCESSES_GROUPED_FROM);
    struct crews apart = {0},
                 crews = is_grouped ? crews_of(training, rows, count, culprits) : apart;
    for (size_t i = 0; !is_grouped && i < count; i++)
        enlist(&apart, training, i, rows[i]);
    array_each (crew, &crews.all)
        for (size_t i = 0; crew->id == sheet->group && i < crew->rows.count; i++)
            enlist(&apart, training, i, crew->rows.items[i])->is_late = crew->is_late;
    bool lists_processes = sheet->group || !is_grouped;
    add_rows(sheet, training, lists_processes ? &apart : &crews, lists_processes);
    crews_deinit(&apart);
    crews_deinit(&crews);
}
