#include "analysis/change.h"

#include <math.h>

#define FALSE_ALARM_RATE 0.005
#define LEAST_MARGIN 0.03

/* The standard deviation of a normal distribution over its median absolute deviation. */
#define MAD_TO_DEVIATION 1.4826

enum { LEAST_VOTES_FOR_SPREAD = 6 };

static double sample_weight(const struct yardstick *yardstick, struct pair pair, enum side side)
{
	struct cost cost = pair.side[side].weight ? pair.side[side] : yardstick->whole.side[side];
	return cost.weight ? (double)cost.weight / (double)MAX(cost.samples, 1) : 1;
}

double pair_log_ratio(const struct yardstick *yardstick, struct pair pair)
{
	double means[SIDES];
	for (int side = 0; side < SIDES; side++)
		means[side] = pair.side[side].weight ? pair_mean(yardstick, pair, side)
						     : sample_weight(yardstick, pair, side) / 2 /
							       (double)yardstick->runs[side];
	return log(means[AFTER] / means[BEFORE]);
}

/* The likelihood ratio of two Poisson counts, as a signed root. */
double pair_deviation(const struct yardstick *yardstick, struct pair pair, double scale)
{
	double exposures[SIDES], statistic = 0, expected = 0;
	for (int side = 0; side < SIDES; side++)
		exposures[side] = (double)yardstick->runs[side] * (side == AFTER ? scale : 1) /
				  sample_weight(yardstick, pair, side);
	for (int side = 0; side < SIDES; side++) {
		double count = (double)pair.side[side].samples;
		expected = (double)pair_samples(pair) * exposures[side] /
			   (exposures[BEFORE] + exposures[AFTER]);
		statistic += count ? 2 * count * log(count / expected) : 0;
	}
	return copysign(sqrt(fmax(statistic, 0)), (double)pair.side[AFTER].samples - expected);
}

double yardstick_margin(const struct yardstick *yardstick, double spread)
{
	double runs = 1 / (double)yardstick->runs[BEFORE] + 1 / (double)yardstick->runs[AFTER];
	return fmax(yardstick->threshold * spread * sqrt(runs), LEAST_MARGIN);
}

int pair_verdict(const struct yardstick *yardstick, struct pair pair, double spread)
{
	double deviation = pair_deviation(yardstick, pair, yardstick->scale);
	double change = pair_log_ratio(yardstick, pair) - log(yardstick->scale);
	if (fabs(deviation) < yardstick->threshold ||
	    fabs(change) < yardstick_margin(yardstick, spread))
		return 0;
	return deviation > 0 ? 1 : -1;
}

double threshold_for_tests(size_t tests)
{
	double threshold = 2;
	while (erfc(threshold / M_SQRT2) * (double)tests > FALSE_ALARM_RATE)
		threshold += 1.0 / 64;
	return threshold;
}

struct ballot {
	double ratio, noise; /* a logarithm, and its variance from sampling */
	double power;
};

/* How well a ballot agrees with a ratio, from 0 to 1. */
static double agreement(const struct ballot *ballot, double ratio)
{
	double variance = ballot->noise + 2 * USUAL_SPREAD * USUAL_SPREAD;
	return exp(-pow(ballot->ratio - ratio, 2) / (2 * variance));
}

/* Between equal camps, the one closer to no change wins. */
static double most_agreed_ratio(const struct ballot *ballots, size_t count)
{
	double best = 0, best_support = 0;
	for (size_t i = 0; i <= count; i++) {
		double ratio = i < count ? ballots[i].ratio : 0,
		       support = 0.9 * exp(-fabs(ratio) / 0.5);
		for (size_t j = 0; j < count; j++)
			support += ballots[j].power * agreement(&ballots[j], ratio);
		if (support > best_support) {
			best_support = support;
			best = ratio;
		}
	}
	return best;
}

/* The mean of the ballots near `ratio`, each by how exact it is. */
static double refine_ratio(const struct ballot *ballots, size_t count, double ratio)
{
	double sum = 0, weights = 0;
	for (size_t i = 0; i < count; i++) {
		double weight = sqrt(agreement(&ballots[i], ratio)) /
				(ballots[i].noise + 2 * USUAL_SPREAD * USUAL_SPREAD);
		if (agreement(&ballots[i], ratio) > 0.1) {
			sum += weight * ballots[i].ratio;
			weights += weight;
		}
	}
	return weights ? sum / weights : ratio;
}

static int compare_doubles(const void *a, const void *b)
{
	return COMPARE(*(const double *)a, *(const double *)b);
}

/* The median ballot's distance from the scale, less what sampling accounts for. */
static double excess_spread(const struct yardstick *yardstick, const struct ballot *ballots,
			    size_t count)
{
	g_autofree double *excess = g_new(double, count);
	for (size_t i = 0; i < count; i++)
		excess[i] = pow((ballots[i].ratio - log(yardstick->scale)) * MAD_TO_DEVIATION, 2) -
			    ballots[i].noise;
	qsort(excess, count, sizeof *excess, compare_doubles);
	double runs = 1 / (double)yardstick->runs[BEFORE] + 1 / (double)yardstick->runs[AFTER];
	return sqrt(fmax(excess[(count - 1) / 2], 0) / runs);
}

void yardstick_calibrate(struct yardstick *yardstick, const struct vote *votes, size_t count)
{
	g_autofree struct ballot *ballots = g_new(struct ballot, count);
	size_t cast = 0;
	array_for_each (vote, votes, count) {
		double before = (double)vote->pair.side[BEFORE].samples,
		       after = (double)vote->pair.side[AFTER].samples;
		/* Code that came or went says nothing of the machine. */
		if (before && after)
			ballots[cast++] = (struct ballot){pair_log_ratio(yardstick, vote->pair),
							  1 / before + 1 / after, vote->power};
	}
	/* One part alone cannot show that the machine changed rather than the code. */
	double ratio = cast > 1 ? most_agreed_ratio(ballots, cast) : 0;
	for (int round = 0; cast > 1 && round < 3; round++)
		ratio = refine_ratio(ballots, cast, ratio);
	yardstick->scale = exp(ratio);
	yardstick->spread = USUAL_SPREAD;
	if (cast >= LEAST_VOTES_FOR_SPREAD)
		yardstick->spread = CLAMP(excess_spread(yardstick, ballots, cast), USUAL_SPREAD,
					  1.5 * USUAL_SPREAD);
}
