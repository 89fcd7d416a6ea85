#include "viewer/analysis/study.h"

void study_init(struct study *study, struct feed *feed, bool all_frames)
{
    *study = (struct study){.feed = feed, .names = names_create(&feed->profile)};
    study_set_all_frames(study, all_frames);
    study_refresh(study);
}

void study_deinit(struct study *study)
{
    call_tree_deinit(&study->tree);
    array_deinit(&study->node_weights);
    names_destroy(study->names);
}

void study_refresh(struct study *study)
{
    const struct profile *profile = &study->feed->profile;
    bool has_grown = profile->totals.samples != study->health.totals.samples;
    study->health = health_of(study->feed);
    if (!has_grown)
        return;
    study->node_weights.count = 0;
    array_each (node, &profile->nodes)
        array_push(&study->node_weights, node->weight);
    study->revision++;
}

void study_set_all_frames(struct study *study, bool all_frames)
{
    study->all_frames = all_frames;
    call_tree_deinit(&study->tree);
    call_tree_init(&study->tree, &study->feed->profile, study->names,
                   (struct call_tree_options){.all_frames = all_frames});
    study->revision++;
}

const struct call_tree *study_tree(struct study *study)
{
    if (study->tree_revision != study->revision)
        call_tree_weigh(&study->tree, study->node_weights.items, study->node_weights.count);
    study->tree_revision = study->revision;
    return &study->tree;
}

char *study_warning(const struct study *study)
{
    const char *missing = names_missing_file(study->names);
    if (study->health.is_damaged)
        return alloc_printf("ring %s is damaged; this is only what could be read of it",
                            study->feed->label);
    if (missing)
        return alloc_printf(
            "no names for %s: the file is gone or has changed since the job loaded it", missing);
    return NULL;
}
