/* Why the job is slow, in words. Each kind of finding is one entry of the table in findings.c. */
#pragma once

#include "common/buffer.h"
#include "viewer/verdict/rank_groups.h"

#define FINDINGS_MAX 3
#define GPU_BUSY_FROM 0.90
#define CHECKPOINT_FROM 0.15 /* of a training thread's time */

struct finding {
    const char *kind;
    uint32_t id;   /* of its kind, among those of one verdict */
    double weight; /* what orders them: mostly the share of time at stake */
    bool is_alarm;
    bool stands_alone;
    struct process_set
        processes;          /* the processes that it is about, the worst first; none for the job */
    double share;           /* negative for none */
    uint32_t frame;         /* the line that it names, or zero */
    uint32_t worst_process; /* one that is much worse off than the rest of them, or zero */
    double worst_share;
    struct buffer text, advice;
    struct stack_list evidence;
};

struct findings {
    ARRAY(struct finding) all; /* one to three, most important first */
};

/* Their evidence may be only the trainers' gist, unless it is to be shown. */
struct findings findings_of(const struct training *training, bool shows_evidence);
void findings_deinit(struct findings *findings);

/* For the kinds. Each fills in the finding and returns true, or leaves it alone. */
struct detector_input {
    const struct training *training;
    struct analysis *analysis;
    struct stack_classifier *classifier;
    const struct rank_table *ranks;
    bool shows_evidence;
};

/* Adds those of a trainer's stacks to the evidence, and returns their weight. */
uint64_t finding_gather(struct finding *finding, const struct detector_input *input,
                        const struct trainer *trainer, struct criteria criteria);

/* Adds their names, or `otherwise` for a job's only trainer. */
void finding_name(struct finding *finding, const struct detector_input *input,
                  const struct process_set *ranks, const char *otherwise);
/* `one` or `many`, to go with the name of those ranks. */
const char *finding_word(const struct detector_input *input, const struct process_set *ranks,
                         const char *one, const char *many);
/* Whether it is about that trainer, or about the whole job. */
bool finding_concerns(const struct finding *finding, const struct trainer *trainer);
void finding_blame(struct finding *finding, const struct process_set *ranks);
/* Adds " WORDS function (file.py:12)" for the hottest place of these stacks, if they have one. */
struct hot_spot finding_place(struct finding *finding, const struct detector_input *input,
                              const struct stack_list *stacks, const char *words);

/* A sleep in backward, an operator or the driver may be a wait for those who compute. */
#define STALLED                                                                          \
    ((struct criteria){.phases = BIT(PHASE_FORWARD) | BIT(PHASE_OPTIMIZER),              \
                       .states = BIT(RING_THREAD_SLEEPING) | BIT(RING_THREAD_DISK_WAIT), \
                       .no_marks = MARK_OPERATOR | MARK_DRIVER,                          \
                       .no_flags = RING_WAITS_FOR_GIL})

bool find_hang(const struct detector_input *input, struct finding *finding);
bool find_straggler(const struct detector_input *input, struct finding *finding);
bool find_data(const struct detector_input *input, struct finding *finding);
bool find_gil(const struct detector_input *input, struct finding *finding);
bool find_cpu_starved(const struct detector_input *input, struct finding *finding);
bool find_checkpoint(const struct detector_input *input, struct finding *finding);
bool find_gpu_sync(const struct detector_input *input, struct finding *finding);
bool find_launch(const struct detector_input *input, struct finding *finding);
bool find_communication(const struct detector_input *input, struct finding *finding);
bool find_validation(const struct detector_input *input, struct finding *finding);
bool find_logging(const struct detector_input *input, struct finding *finding);
bool find_compile(const struct detector_input *input, struct finding *finding);
bool find_stall(const struct detector_input *input, struct finding *finding);
bool find_other(const struct detector_input *input, struct finding *finding);
