// What CUDA gives a kernel, for the host's compiler. It includes nothing, which keeps it quick.
#define __global__
#define __device__
#define __constant__
#define __launch_bounds__(...)
#define __noinline__ __attribute__((noinline))

struct StandInIndex { unsigned x; };
// The twin of `Thread` in kernel.cpp.
struct StandInThread {
  StandInIndex thread, block;
  void* shared;
  void (*barrier)();
  unsigned long long (*shuffle)(unsigned long long value, unsigned from_lane);
};
extern "C" { StandInThread* stand_in_thread; }
#define threadIdx (stand_in_thread->thread)
#define blockIdx (stand_in_thread->block)

static inline void __trap() { __builtin_trap(); }
static inline void __syncthreads() { stand_in_thread->barrier(); }
template <class T> static inline T __shfl_down_sync(unsigned mask, T value, unsigned distance) {
  if (mask != ~0U) __builtin_trap();
  const unsigned lane = threadIdx.x % 32;
  unsigned long long bits = 0;
  __builtin_memcpy(&bits, &value, sizeof value);
  bits = stand_in_thread->shuffle(bits, lane + distance < 32 ? lane + distance : lane);
  __builtin_memcpy(&value, &bits, sizeof value);
  return value;
}

static inline unsigned min(unsigned a, unsigned b) { return a < b ? a : b; }
static inline unsigned __umulhi(unsigned a, unsigned b) { return (unsigned long long)a * b >> 32; }
static inline double __longlong_as_double(long long bits) { return __builtin_bit_cast(double, bits); }
#define ROUNDED(name, op) \
  static inline double __d##name##_rn(double a, double b) { return a op b; } \
  static inline float __f##name##_rn(float a, float b) { return a op b; }
ROUNDED(add, +) ROUNDED(sub, -) ROUNDED(mul, *) ROUNDED(div, /)
// Threads take turns, so nothing more is needed.
template <class T> static inline T atomicAdd(T* total, T term) { return (*total += term) - term; }
template <class T> static inline T atomicExch(T* word, T value) { const T old = *word; *word = value; return old; }
template <class T> static inline T atomicMax(T* word, T value) { return atomicExch(word, *word < value ? value : *word); }
template <class T> static inline T atomicCAS(T* word, T seen, T value) { return atomicExch(word, *word == seen ? value : *word); }
static inline float __int_as_float(int bits) { return __builtin_bit_cast(float, bits); }

static inline long long __double_as_longlong(double x) { return __builtin_bit_cast(long long, x); }
static inline int __float_as_int(float x) { return __builtin_bit_cast(int, x); }

// These are exact, so the host's have a GPU's bits.
#define UNARY(name) extern "C" double name(double); extern "C" float name##f(float);
UNARY(fabs) UNARY(floor) UNARY(ceil) UNARY(trunc) UNARY(round) UNARY(rint)
extern "C" double copysign(double, double);
extern "C" float copysignf(float, float);
extern "C" double __dsqrt_rn(double) asm("sqrt");
extern "C" float __fsqrt_rn(float) asm("sqrtf");
extern "C" double __fma_rn(double, double, double) asm("fma");
extern "C" float __fmaf_rn(float, float, float) asm("fmaf");
// Only the native functions of a host and the benchmark's hand-written kernels call these.
#define BINARY(name) extern "C" double name(double, double); extern "C" float name##f(float, float);
UNARY(sqrt) UNARY(sin) UNARY(cos) UNARY(exp) UNARY(log) UNARY(tanh) UNARY(erf) BINARY(pow) BINARY(atan2)
extern "C" double nan(const char*);
extern "C" float nanf(const char*);

template <class Parameter> constexpr unsigned long stand_in_size(void (*)(Parameter)) { return sizeof(Parameter); }
template <class Parameter> inline void stand_in_call(void (*kernel)(Parameter), const void* parameter) {
  kernel(*static_cast<const Parameter*>(parameter));
}
#define STAND_IN_EXPORT(kernel) \
  extern "C" const unsigned long stand_in_parameter_bytes = stand_in_size(kernel); \
  extern "C" void stand_in_entry(const void* parameter) { stand_in_call(kernel, parameter); }
