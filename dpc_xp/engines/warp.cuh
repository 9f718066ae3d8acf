// The names of intrinsics.py for CUDA, where a lane is a thread of a warp. `real` is float or double.

constexpr unsigned ALL_LANES = 0xffffffffu;

__device__ __forceinline__ unsigned lane() { return threadIdx.x % 32; }
__device__ __forceinline__ real infinity() { return __int_as_float(0x7f800000); }
__device__ __forceinline__ unsigned ballot(bool mask) { return __ballot_sync(ALL_LANES, mask); }
__device__ __forceinline__ bool lanes_in(unsigned bits) { return (bits >> lane()) & 1; }
__device__ __forceinline__ int first_lane(unsigned bits) { return __ffs(bits) - 1; }
__device__ __forceinline__ int count_lanes(unsigned bits) { return __popc(bits); }

template <class T> __device__ __forceinline__ T lane_at(T x, int lane) { return __shfl_sync(ALL_LANES, x, lane); }
template <class T> __device__ __forceinline__ long long to_integer(T x) { return (long long)x; }
template <class T> __device__ __forceinline__ T load(const T* array, long long at) { return array[at + lane()]; }
template <class T> __device__ __forceinline__ void store(T* array, long long at, T x) { array[at + lane()] = x; }
template <class T> __device__ __forceinline__ T gather(const T* array, int at) { return array[at]; }
template <class T> __device__ __forceinline__ T where(bool mask, T a, T b) { return mask ? a : b; }
template <class T> __device__ __forceinline__ T minimum(T a, T b) { return a < b ? a : b; }
template <class T> __device__ __forceinline__ T maximum(T a, T b) { return a > b ? a : b; }

template <class T> __device__ __forceinline__ void store_where(T* array, long long at, bool mask, T x) {
    if (mask) store(array, at, x);
}

__device__ __forceinline__ int lower(int* array, int at, int value) {
    return lane_at(lane() ? 0 : atomicMin(array + at, value), 0);
}

template <class T> __device__ __forceinline__ T lane_min(T x) {
    for (int step = 16; step; step /= 2) x = minimum(x, __shfl_xor_sync(ALL_LANES, x, step));
    return x;
}

template <class T> __device__ __forceinline__ T lane_max(T x) {
    for (int step = 16; step; step /= 2) x = maximum(x, __shfl_xor_sync(ALL_LANES, x, step));
    return x;
}

// For translate.py. Python's division rounds down, and that of C++ toward 0.
__device__ __forceinline__ long long floor_divide(long long a, long long b) { return a / b - (a % b && (a ^ b) < 0); }
__device__ __forceinline__ long long floor_remainder(long long a, long long b) { return a - floor_divide(a, b) * b; }
template <class T> constexpr bool is_real = T(0.5) != T(0) && sizeof(T) > 1;
template <class T, class V> constexpr bool can_hold = is_real<T> == is_real<V> ? sizeof(T) >= sizeof(V) : is_real<T>;
