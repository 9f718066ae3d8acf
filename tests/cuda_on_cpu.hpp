// Enough of CUDA to run a generated kernel on one CPU thread. The 32 threads of a warp are coroutines that
// meet at each vote or shuffle. A warp whose threads do not all arrive there aborts the process.
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <ucontext.h>

using std::abs, std::asin, std::exp, std::sqrt;
#define __device__
#define __global__
#define __forceinline__ inline
#define __ffs __builtin_ffs
#define __popc __builtin_popcount

struct { unsigned x; } threadIdx, blockIdx, blockDim;
static ucontext_t scheduler, threads[32];
static char stacks[32][1 << 16];
static unsigned long long offered[32], exchanged[32];
static int arrived;

inline float __int_as_float(int bits) { float x; std::memcpy(&x, &bits, 4); return x; }
inline int atomicMin(int* at, int x) { int was = *at; if (x < was) *at = x; return was; }

template <class T> void meet(T x) {
    std::memcpy(&offered[threadIdx.x % 32], &x, sizeof x);
    ++arrived;
    swapcontext(&threads[threadIdx.x % 32], &scheduler);
}
template <class T> T offer_of(int lane) { T x; std::memcpy(&x, &exchanged[lane], sizeof x); return x; }
template <class T> T __shfl_sync(unsigned, T x, int lane) { meet(x); return offer_of<T>(lane); }
template <class T> T __shfl_xor_sync(unsigned, T x, int step) { meet(x); return offer_of<T>(threadIdx.x % 32 ^ step); }
inline unsigned __ballot_sync(unsigned, bool x) {
    meet(x);
    unsigned bits = 0;
    for (int lane = 0; lane < 32; ++lane) bits |= unsigned(offer_of<bool>(lane)) << lane;
    return bits;
}

static long long* arguments;
template <class... T> void call(void (*kernel)(T...)) {
    int at = 0;
    struct Call { Call(void (*kernel)(T...), T... values) { kernel(values...); } };
    Call{kernel, (T)arguments[at++]...};  // Braces fix the order of evaluation.
}
void run_thread();

extern "C" void launch(unsigned grid, unsigned block, long long* values) {
    arguments = values;
    blockDim.x = block;
    for (blockIdx.x = 0; blockIdx.x < grid; ++blockIdx.x)
        for (unsigned first = 0; first < block; first += 32) {
            for (int lane = 0; lane < 32; ++lane) {
                getcontext(&threads[lane]);
                threads[lane].uc_stack = {stacks[lane], 0, sizeof stacks[lane]};
                threads[lane].uc_link = &scheduler;
                makecontext(&threads[lane], run_thread, 0);
            }
            do {
                arrived = 0;
                for (threadIdx.x = first; threadIdx.x < first + 32; ++threadIdx.x)
                    swapcontext(&scheduler, &threads[threadIdx.x % 32]);
                if (arrived % 32) std::abort();
                std::memcpy(exchanged, offered, sizeof offered);
            } while (arrived);
        }
}
