/* The trainers side by side: who waits for whom, and what each does that the others do not. */
#pragma once

#include "viewer/verdict/training.h"

/* On a GPU, a rank waits for the others wherever it next waits for its own device. */
#define WAITS_FOR_OTHERS ((struct criteria){.any_marks = MARK_COLLECTIVE | MARK_GPU_WAIT})

struct rank_row {
    const struct trainer *trainer;
    bool is_peer;              /* of the other trainers, in one distributed job */
    double waiting, launching; /* shares, of its own time */
    /* The function in which it most exceeds the others' mean, waits for them apart; or zero. */
    uint32_t frame, function;
    double own_share, others_share;
};

struct rank_table {
    ARRAY(struct rank_row) rows; /* as the trainers */
    const struct rank_row *late; /* the one that the others wait for, or NULL */
    double others_waiting;       /* their median */
};

/* The caller deinits the rows. */
struct rank_table ranks_compare(const struct training *training);
