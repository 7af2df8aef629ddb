/* The loops that every shifter shares. They are in C because Fortran cannot prefetch, and a mover's values are
   nearly always a cache miss. Internal; bound in kernels.f90. Indices count from 1. */
#include <stdint.h>
#include <string.h>
#ifdef __x86_64__
#include <immintrin.h>
#endif

#ifdef __GNUC__
#define PREFETCH(address) __builtin_prefetch(address)
#else
#define PREFETCH(address) ((void)(address))
#endif

enum { AHEAD = 24, REALS_AHEAD = 512, REALS_PER_LINE = 8, STAGED = 8, WIDEST_STAGED = 128 };

static inline void prefetch_particle(const double *angle, const double *values, int64_t width, int64_t index)
{
    const double *first = values + (index - 1) * width;
    for (int64_t i = 0; i < width; i += REALS_PER_LINE)
        PREFETCH(first + i);
    PREFETCH(first + width - 1);
    PREFETCH(angle + index - 1);
}

/* Lists the particles whose scaled angle is not in [domain, domain + 1), NaN included. Movers come at random,
   so a branch would often be mispredicted: every index is stored, and only the count depends on the test. */
int64_t gb_find_outside(const double *angle, int64_t first, int64_t last, double scale, double domain, int64_t *found)
{
    int64_t count = 0;
    int64_t index = first;
#ifdef __AVX512F__
    const __m512d factor = _mm512_set1_pd(scale), lower = _mm512_set1_pd(domain), upper = _mm512_set1_pd(domain + 1);
    __m512i indices = _mm512_add_epi64(_mm512_set1_epi64(first), _mm512_set_epi64(7, 6, 5, 4, 3, 2, 1, 0));
    for (; index + 7 <= last; index += 8) {
        PREFETCH(angle + index + REALS_AHEAD);
        __m512d position = _mm512_mul_pd(_mm512_loadu_pd(angle + index - 1), factor);
        __mmask8 outside = _mm512_cmp_pd_mask(position, lower, _CMP_NGE_UQ) |
                           _mm512_cmp_pd_mask(position, upper, _CMP_GE_OQ);
        _mm512_storeu_si512(found + count, _mm512_mask_compress_epi64(indices, outside, indices));
        count += __builtin_popcount(outside);
        indices = _mm512_add_epi64(indices, _mm512_set1_epi64(8));
    }
#endif
    for (; index <= last; index++) {
        double position = angle[index - 1] * scale;
        found[count] = index;
        count += 1 - ((position >= domain) & (position < domain + 1));
    }
    return count;
}

/* Writes past the caches, where the CPU can. */
static inline void stream(double *to, const double *from, int64_t count)
{
#ifdef __x86_64__
    for (int64_t i = 0; i < count; i++) {
#ifdef __AVX512F__
        for (; (uintptr_t)(to + i) % 64 == 0 && i + REALS_PER_LINE <= count; i += REALS_PER_LINE)
            _mm512_stream_pd(to + i, _mm512_loadu_pd(from + i));
        if (i == count)
            break;
#endif
        long long bits;
        memcpy(&bits, from + i, sizeof bits);
        _mm_stream_si64((long long *)(to + i), bits);
    }
#else
    memcpy(to, from, count * sizeof(double));
#endif
}

/* A record is the angle, then the other values. Streaming spares fetching lines that will only be overwritten. */
void gb_pack_particles(const double *angle, const double *values, int64_t width, const int64_t *from, int64_t count,
                       double *records, int streaming)
{
    _Alignas(64) double stage[STAGED * WIDEST_STAGED];
    streaming = streaming && width < WIDEST_STAGED;
    for (int64_t first = 0; first < count; first += STAGED) {
        int64_t last = first + STAGED < count ? first + STAGED : count;
        double *record = streaming ? stage : records + first * (width + 1);
        for (int64_t i = first; i < last; i++, record += width + 1) {
            if (i + AHEAD < count)
                prefetch_particle(angle, values, width, from[i + AHEAD]);
            record[0] = angle[from[i] - 1];
            memcpy(record + 1, values + (from[i] - 1) * width, width * sizeof(double));
        }
        if (streaming)
            stream(records + first * (width + 1), stage, record - stage);
    }
#ifdef __x86_64__
    _mm_sfence();
#endif
}

void gb_unpack_particles(double *angle, double *values, int64_t width, const int64_t *to, int64_t count,
                         const double *records)
{
    for (int64_t i = 0; i < count; i++, records += width + 1) {
        if (i + AHEAD < count)
            prefetch_particle(angle, values, width, to[i + AHEAD]);
        for (int64_t j = 0; j <= width; j += REALS_PER_LINE)
            PREFETCH(records + REALS_AHEAD + j);
        angle[to[i] - 1] = records[0];
        memcpy(values + (to[i] - 1) * width, records + 1, width * sizeof(double));
    }
}

void gb_move_particles(double *angle, double *values, int64_t width, const int64_t *to, int64_t count,
                       const int64_t *from)
{
    for (int64_t i = 0; i < count; i++) {
        if (i + AHEAD < count)
            prefetch_particle(angle, values, width, to[i + AHEAD]);
        angle[to[i] - 1] = angle[from[i] - 1];
        memcpy(values + (to[i] - 1) * width, values + (from[i] - 1) * width, width * sizeof(double));
    }
}
