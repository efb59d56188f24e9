#ifndef PLAN_BINS_H
#define PLAN_BINS_H

#include "core/step.h"

/* Sets the outputs' walk and the bins' layout of a scatter that has its terms' walk. */
void plan_bins(step *s, const of_array *bins);

#endif
