#include "numbers.h"

#include <float.h>

static_assert(LDBL_MANT_DIG >= 64, "a number must hold any 64-bit integer");

const type_facts facts_of[OF_BOOL + 1] = {
    [OF_BOOL] = {"bool", 1, .highest = 1},
    [OF_INT8] = {"int8", 1, .lowest = INT8_MIN, .highest = INT8_MAX},
    [OF_INT16] = {"int16", 2, .lowest = INT16_MIN, .highest = INT16_MAX},
    [OF_INT32] = {"int32", 4, .lowest = INT32_MIN, .highest = INT32_MAX},
    [OF_INT64] = {"int64", 8, .lowest = INT64_MIN, .highest = INT64_MAX},
    [OF_UINT8] = {"uint8", 1, .highest = UINT8_MAX},
    [OF_UINT16] = {"uint16", 2, .highest = UINT16_MAX},
    [OF_UINT32] = {"uint32", 4, .highest = UINT32_MAX},
    [OF_UINT64] = {"uint64", 8, .highest = UINT64_MAX},
    [OF_FLOAT16] = {"float16", 2, .precision = 11, .top = 16},
    [OF_BFLOAT16] = {"bfloat16", 2, .precision = 8, .top = 128},
    [OF_FLOAT32] = {"float32", 4, .precision = 24, .top = 128},
    [OF_FLOAT64] = {"float64", 8, .precision = 53, .top = 1024},
};

/* Subnormals and zero share the exponent of the least normal float. */
static int exponent_of(number x, const type_facts *facts) {
    int least = 2 - facts->top;
    return x != 0 && ilogbl(x) > least ? ilogbl(x) : least;
}

number spacing_at(number x, of_type type) {
    return ldexpl(1, exponent_of(x, &facts_of[type]) + 1 - facts_of[type].precision);
}

static number nearest_float(number x, of_type type) {
    if (type == OF_FLOAT64)
        return (double)x;
    if (type == OF_FLOAT32 || !isfinite(x))
        return (float)x;
    number spacing = spacing_at(x, type), nearest = rintl(x / spacing) * spacing;
    return fabsl(nearest) < ldexpl(1, facts_of[type].top) ? nearest : copysignl(INFINITY, x);
}

bool cast_number(number *x, of_type type) {
    if (type_is_float(type)) {
        *x = nearest_float(*x, type);
        return true;
    }
    number whole = type == OF_BOOL ? *x != 0 : truncl(*x);
    bool fits = whole >= facts_of[type].lowest && whole <= facts_of[type].highest;
    *x = fits && whole != 0 ? whole : 0;
    return fits;
}

static number decode_short_float(const type_facts *facts, int bits) {
    int unit = 1 << (facts->precision - 1), field = (bits & 0x7fff) / unit, fraction = bits % unit;
    number size = field ? ldexpl(unit + fraction, field + 2 - facts->top - facts->precision)
                        : ldexpl(fraction, 3 - facts->top - facts->precision);
    if (field == 2 * facts->top - 1)
        size = fraction ? NAN : INFINITY;
    return bits & 0x8000 ? -size : size;
}

static uint16_t encode_short_float(of_type type, number x) {
    const type_facts *facts = &facts_of[type];
    int unit = 1 << (facts->precision - 1), sign = signbit(x) ? 0x8000 : 0;
    if (!isfinite(x))
        return sign + (2 * facts->top - 1) * unit + (isnan(x) ? unit / 2 : 0);
    return sign + (exponent_of(x, facts) + facts->top - 2) * unit +
           (int)(fabsl(x) / spacing_at(x, type));
}

number decode_element(of_type type, const void *element) {
    union {
        uint64_t bits;
        float as_float;
        double as_double;
    } stored = {};
    const type_facts *facts = &facts_of[type];
    memcpy(&stored, element, facts->bytes);
    switch (type) {
    case OF_FLOAT64: return stored.as_double;
    case OF_FLOAT32: return stored.as_float;
    case OF_FLOAT16:
    case OF_BFLOAT16: return decode_short_float(facts, (int)stored.bits);
    case OF_BOOL: return stored.bits != 0;
    default: return stored.bits + (stored.bits > facts->highest ? 2 * facts->lowest : 0);
    }
}

void encode_element(of_type type, void *element, number x) {
    if (type == OF_FLOAT64)
        memcpy(element, &(double){(double)x}, sizeof(double));
    else if (type == OF_FLOAT32)
        memcpy(element, &(float){(float)x}, sizeof(float));
    else if (type_is_float(type))
        memcpy(element, &(uint16_t){encode_short_float(type, nearest_float(x, type))}, 2);
    else
        memcpy(element, &(uint64_t){x < 0 ? (uint64_t)(int64_t)x : (uint64_t)x}, type_bytes(type));
}
