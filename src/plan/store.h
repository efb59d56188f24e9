#ifndef PLAN_STORE_H
#define PLAN_STORE_H

#include "plan/lower.h"

/* Gives each inner pass's result a place, which a later one may take after its last reader. */
void lay_out_store(plan *p);

#endif
