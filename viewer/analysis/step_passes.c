#include "viewer/analysis/step_passes.h"

#include <math.h>

#define PASSES_MAX 256
#define GAPS_READ 400  /* the latest */
#define ODDS_LEAST 30  /* against the gaps being multiples by chance */
#define MISFIT_COSTS 4 /* gaps that fit; a pass may have been missed, or an epoch cut short */

uint32_t step_passes_of(const uint32_t *sightings, size_t count, size_t passes,
                        bool is_never_missed)
{
    size_t first = count > GAPS_READ ? count - GAPS_READ : 1;
    if (count < 2)
        return count && is_never_missed && passes <= 2;
    double best_evidence = 0;
    uint32_t best = 1;
    bool has_gap_of_one = false;
    for (uint32_t each = 1; each <= PASSES_MAX; each++) {
        size_t gaps = count - first, fitting = 0, exact = 0;
        for (size_t i = first; i < count; i++) {
            fitting += (sightings[i] - sightings[i - 1]) % each == 0;
            exact += sightings[i] - sightings[i - 1] == each;
        }
        has_gap_of_one |= each == 1 && exact;
        bool is_all_seen =
            exact == gaps && (is_never_missed || (gaps > 1 && count >= passes / each));
        if (is_all_seen || (is_never_missed && 2 * exact > gaps))
            return each;
        /* One gap is spent on choosing the number. */
        double evidence =
            ((double)fitting - 1 - MISFIT_COSTS * (double)(gaps - fitting)) * log(each);
        if (evidence > best_evidence) {
            best_evidence = evidence;
            best = each;
        }
    }
    if (best_evidence >= log(ODDS_LEAST))
        return best;
    return has_gap_of_one || (best == 1 && count > 3);
}
