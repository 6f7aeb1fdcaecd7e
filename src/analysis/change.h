/* Telling a real change in one cost from noise. docs/diff.md explains the method. */
#pragma once

#include "analysis/tree.h"

enum side { BEFORE, AFTER, SIDES };

/* A cost on both sides, summed over each side's runs. */
struct pair {
	struct cost side[SIDES];
};

/* What two sets of runs are held to. */
struct yardstick {
	struct pair whole;
	size_t runs[SIDES];
	double scale;	  /* after over before, for code that did not change */
	double spread;	  /* of a function's weight from run to run, as a part of it */
	double threshold; /* standard deviations */
};

/* For the mean run, after over before. Half a sample on each side keeps it finite. */
double pair_log_ratio(const struct yardstick *yardstick, struct pair pair);

/* How many standard deviations of sampling noise the pair is above `scale`, or below it. */
double pair_deviation(const struct yardstick *yardstick, struct pair pair, double scale);

/* The least change, as a logarithm, that `spread` does not explain. */
double yardstick_margin(const struct yardstick *yardstick, double spread);

/* 1 if the pair grew, -1 if it shrank, 0 if noise and the scale explain it. */
int pair_verdict(const struct yardstick *yardstick, struct pair pair, double spread);

/* A part of the profile, which has a say in what the scale is. */
struct vote {
	struct pair pair;
	double power;
};

/* Sets the scale to the ratio that most parts agree on, and the spread to how well they do. */
void yardstick_calibrate(struct yardstick *yardstick, const struct vote *votes, size_t count);

/* The threshold at which `tests` unchanged costs give a false alarm in one comparison of 200. */
double threshold_for_tests(size_t tests);

static inline struct pair pair_minus(struct pair pair, struct pair part)
{
	for (int side = 0; side < SIDES; side++) {
		pair.side[side].weight -= MIN(part.side[side].weight, pair.side[side].weight);
		pair.side[side].samples -= MIN(part.side[side].samples, pair.side[side].samples);
	}
	return pair;
}

static inline void pair_add(struct pair *pair, struct pair more)
{
	cost_add(&pair->side[BEFORE], more.side[BEFORE]);
	cost_add(&pair->side[AFTER], more.side[AFTER]);
}

static inline uint64_t pair_samples(struct pair pair)
{
	return pair.side[BEFORE].samples + pair.side[AFTER].samples;
}

static inline uint64_t pair_weight(struct pair pair)
{
	return pair.side[BEFORE].weight + pair.side[AFTER].weight;
}

/* The weight of the mean run. */
static inline double pair_mean(const struct yardstick *yardstick, struct pair pair, enum side side)
{
	return (double)pair.side[side].weight / (double)yardstick->runs[side];
}

/* Caches, clocks and neighbours move a function by about this much between equal runs. */
#define USUAL_SPREAD 0.04
