/* Copy kernels with x86 vector shuffles and streaming stores, which Fortran cannot ask for.
   Each returns 0 if it has done nothing; copy.f90 then takes its portable path. Internal.
   The hardware cannot guess where the next small plane lies, so `ahead`, unless it is 0, gives the distance to it. */
#include <stdint.h>

typedef struct {
    double re, im;
} element;

#if defined(__SSE2__) && !defined(GB_PORTABLE)
#include <immintrin.h>

enum { LINE = 4 }; /* Elements in a cache line. */

static inline int64_t least(int64_t a, int64_t b) { return a < b ? a : b; }

static inline int64_t to_next_line(const element *place) { return -((uintptr_t)place / sizeof(element)) % LINE; }

/* The address may lie outside any array. */
static inline void prefetch(const element *place, int64_t ahead)
{
    __builtin_prefetch((const void *)((uintptr_t)place + ahead * sizeof(element)));
}

static inline void move(const element *from, element *to, int stream)
{
    if (stream)
        _mm_stream_pd(&to->re, _mm_loadu_pd(&from->re));
    else
        _mm_storeu_pd(&to->re, _mm_loadu_pd(&from->re));
}

#ifdef __AVX512F__
static inline void store_line(element *to, __m512d line, int stream)
{
    if (stream)
        _mm512_stream_pd(&to->re, line);
    else
        _mm512_storeu_pd(to, line);
}

static inline void stream_line(const element *from, element *to) { store_line(to, _mm512_loadu_pd(from), 1); }

static inline void transpose_lines(const element *from, int64_t from_step, element *to, int64_t to_step, int stream)
{
    __m512d a = _mm512_loadu_pd(from), b = _mm512_loadu_pd(from + from_step);
    __m512d c = _mm512_loadu_pd(from + 2 * from_step), d = _mm512_loadu_pd(from + 3 * from_step);
    __m512d ab_low = _mm512_shuffle_f64x2(a, b, 0x44), ab_high = _mm512_shuffle_f64x2(a, b, 0xee);
    __m512d cd_low = _mm512_shuffle_f64x2(c, d, 0x44), cd_high = _mm512_shuffle_f64x2(c, d, 0xee);
    store_line(to, _mm512_shuffle_f64x2(ab_low, cd_low, 0x88), stream);
    store_line(to + to_step, _mm512_shuffle_f64x2(ab_low, cd_low, 0xdd), stream);
    store_line(to + 2 * to_step, _mm512_shuffle_f64x2(ab_high, cd_high, 0x88), stream);
    store_line(to + 3 * to_step, _mm512_shuffle_f64x2(ab_high, cd_high, 0xdd), stream);
}
#else
static inline void stream_line(const element *from, element *to)
{
    for (int i = 0; i < LINE; i++)
        move(from + i, to + i, 1);
}

static inline void transpose_lines(const element *from, int64_t from_step, element *to, int64_t to_step, int stream)
{
    for (int j = 0; j < LINE; j++)
        for (int i = 0; i < LINE; i++)
            move(from + i * from_step + j, to + j * to_step + i, stream);
}
#endif

static inline void stream_run(int64_t length, const element *from, element *to, int64_t ahead)
{
    int64_t i = 0;
    for (int64_t lead = least(length, to_next_line(to)); i < lead; i++)
        move(from + i, to + i, 0);
    for (; i + LINE <= length; i += LINE) {
        if (ahead)
            prefetch(from + i, ahead);
        stream_line(from + i, to + i);
    }
    for (; i < length; i++)
        move(from + i, to + i, 0);
}

static void transpose_edge(int64_t ni, int64_t nj, const element *from, int64_t from_step, element *to, int64_t to_step)
{
    for (int64_t j = 0; j < nj; j++)
        for (int64_t i = 0; i < ni; i++)
            move(from + i * from_step + j, to + j * to_step + i, 0);
}

/* Reads 16 source rows side by side: few enough for the prefetchers, enough to write whole pairs of lines. */
static inline void transpose_strips(int64_t ni, int64_t nj, const element *from, int64_t from_step, element *to,
                                    int64_t to_step, int stream, int64_t ahead)
{
    const int64_t strip = ahead ? 32 : 16, lead = to_step % LINE ? 0 : least(ni, to_next_line(to));
    const int64_t whole_i = lead + (ni - lead) / LINE * LINE, whole_j = nj / LINE * LINE;
    if (lead > 0)
        transpose_edge(lead, nj, from, from_step, to, to_step);
    for (int64_t first = lead; first < whole_i; first += strip) {
        const int64_t last = least(whole_i, first + strip);
        for (int64_t j = 0; j < whole_j; j += LINE)
            for (int64_t i = first; i < last; i += LINE) {
                for (int row = 0; ahead && row < LINE; row++)
                    prefetch(from + (i + row) * from_step + j, ahead);
                transpose_lines(from + i * from_step + j, from_step, to + j * to_step + i, to_step, stream);
            }
        transpose_edge(last - first, nj - whole_j, from + first * from_step + whole_j, from_step,
                       to + whole_j * to_step + first, to_step);
    }
    if (whole_i < ni)
        transpose_edge(ni - whole_i, nj, from + whole_i * from_step, from_step, to + whole_i, to_step);
}

/* For target rows that start at different places in a line: only long runs can be streamed there. */
static void transpose_staged(int64_t ni, int64_t nj, const element *from, int64_t from_step, element *to,
                             int64_t to_step)
{
    enum { NI = 128, NJ = 64, PADDED = NI + LINE };
    _Alignas(64) element stage[NJ * PADDED];
    for (int64_t i = 0; i < ni; i += NI)
        for (int64_t j = 0; j < nj; j += NJ) {
            const int64_t run = least(NI, ni - i), runs = least(NJ, nj - j);
            transpose_strips(run, runs, from + i * from_step + j, from_step, stage, PADDED, 0, 0);
            for (int64_t row = 0; row < runs; row++)
                stream_run(run, stage + row * PADDED, to + (j + row) * to_step + i, 0);
        }
}

/* to[i + j * to_step] = from[i * from_step + j] */
int gb_transpose(int64_t ni, int64_t nj, const element *from, int64_t from_step, element *to, int64_t to_step,
                 int stream, int64_t ahead)
{
    if (!stream || (uintptr_t)to % sizeof(element))
        transpose_strips(ni, nj, from, from_step, to, to_step, 0, 0);
    else if (to_step % LINE)
        transpose_staged(ni, nj, from, from_step, to, to_step);
    else if (ahead)
        transpose_strips(ni, nj, from, from_step, to, to_step, 1, ahead);
    else
        transpose_strips(ni, nj, from, from_step, to, to_step, 1, 0);
    return 1;
}

/* to[i + j * to_step] = from[i + j * from_step], past the cache */
int gb_stream_runs(int64_t ni, int64_t nj, const element *from, int64_t from_step, element *to, int64_t to_step,
                   int64_t ahead)
{
    enum { PAGE = 256 }; /* Elements. A shorter run ends before the hardware has begun to prefetch it. */
    if ((uintptr_t)to % sizeof(element))
        return 0;
    if (!ahead && ni <= PAGE && from_step != ni)
        ahead = PAGE / ni * from_step;
    for (int64_t j = 0; j < nj; j++)
        stream_run(ni, from + j * from_step, to + j * to_step, ahead);
    return 1;
}

/* to[i * to_gap + j * to_step] = from[i * from_step + j]. Other patches fill the gaps, so the target is read too. */
int gb_interleave(int64_t ni, int64_t nj, const element *from, int64_t from_step, element *to, int64_t to_gap,
                  int64_t to_step, int64_t ahead, int64_t to_ahead)
{
    for (int64_t j = 0; j < nj; j++)
        for (int64_t i = 0; i < ni; i++) {
            if (i % LINE == j % LINE)
                prefetch(from + i * from_step + j, ahead);
            prefetch(to + i * to_gap + j * to_step, to_ahead);
            move(from + i * from_step + j, to + i * to_gap + j * to_step, 0);
        }
    return 1;
}

/* Orders streamed stores before whatever follows. */
void gb_fence(void) { _mm_sfence(); }

#else
#pragma GCC diagnostic ignored "-Wunused-parameter"

int gb_transpose(int64_t ni, int64_t nj, const element *from, int64_t from_step, element *to, int64_t to_step,
                 int stream, int64_t ahead)
{
    return 0;
}

int gb_stream_runs(int64_t ni, int64_t nj, const element *from, int64_t from_step, element *to, int64_t to_step,
                   int64_t ahead)
{
    return 0;
}

int gb_interleave(int64_t ni, int64_t nj, const element *from, int64_t from_step, element *to, int64_t to_gap,
                  int64_t to_step, int64_t ahead, int64_t to_ahead)
{
    return 0;
}

void gb_fence(void) {}
#endif
