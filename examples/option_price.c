/* Prices a European call by Monte Carlo, and checks the price against Black and Scholes's formula.
 * Under ONEFOLD_DEVICE=cuda it runs on a GPU, and prints the same digits. */
#include <math.h>
#include <onefold.h>
#include <stdio.h>

enum { PATHS = 1000000 };
static const double spot = 100, strike = 100, rate = 0.05, volatility = 0.2, years = 1;

/* Uniform in (0, 1], from the high bits of a linear congruential generator. */
static double next_uniform(uint64_t *state) {
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (double)((*state >> 11) + 1) * 0x1p-53;
}

static double normal_distribution(double x) {
    return erfc(-x / sqrt(2)) / 2;
}

static double black_scholes() {
    double spread = volatility * sqrt(years);
    double d = (log(spot / strike) + rate * years) / spread + spread / 2;
    return spot * normal_distribution(d) -
           strike * exp(-rate * years) * normal_distribution(d - spread);
}

int main() {
    static double u[PATHS], v[PATHS];
    uint64_t state = 1;
    for (int i = 0; i < PATHS; i++) {
        u[i] = next_uniform(&state);
        v[i] = next_uniform(&state);
    }

    /* Box and Muller's method makes z normal. Each payoff then takes the place of its z. */
    of_array z = {};
    double price, error;
    if (of_alloc(nullptr, &z, OF_FLOAT64, OF_SHAPE(PATHS)) ||
        OF_EVAL(nullptr, z, "sqrt(-2*log(u)) * cos(2*pi*v)", {"u", OF_ARRAY(u)},
                {"v", OF_ARRAY(v)}) ||
        OF_EVAL(nullptr, z, "exp(-r*t) * maximum(S*exp((r - s**2/2)*t + s*sqrt(t)*z) - K, 0)",
                OF_BIND(z), {"S", OF_VALUE(spot)}, {"K", OF_VALUE(strike)}, {"r", OF_VALUE(rate)},
                {"s", OF_VALUE(volatility)}, {"t", OF_VALUE(years)}) ||
        OF_EVAL(nullptr, OF_SCALAR(price), "mean(payoff)", {"payoff", z}) ||
        OF_EVAL(nullptr, OF_SCALAR(error), "std(payoff, ddof=1) / sqrt(n)", {"payoff", z},
                {"n", OF_VALUE((double)PATHS)}) ||
        of_free(nullptr, &z)) {
        fprintf(stderr, "%s\n", of_error());
        return 1;
    }
    printf("%s: the option is worth %.17g +- %.4f; Black-Scholes gives %.4f\n",
           of_last_call(nullptr).gpu < 0 ? "CPU" : "GPU", price, error, black_scholes());
    return fabs(price - black_scholes()) < 4 * error ? 0 : 1;
}
