/* The C interface of gridjit. Its words mean what they do in the C++ headers, which say more.
 *
 * A function that can fail returns a status, and lets no exception out. What it makes goes through
 * its last parameter, which is NULL after a failure; release that with gridjit_free, in any order.
 * Several threads may use an object at once, unless one of them changes or frees it.
 *
 * In a structure that the host fills, a member left at zero has its default, or is refused as
 * missing. `struct_size` is the structure's sizeof, and 0 stands for that of version 0.2. Later
 * members will follow it, so it tells which of them a host or a library has. Structures without
 * it lie in arrays or inside others, and change only with the SONAME. */
#ifndef GRIDJIT_H
#define GRIDJIT_H

/* NOLINTBEGIN(modernize-*, performance-enum-size): this is C. */
#include <stddef.h>
#include <stdint.h>

/* Of this header; gridjit_version gives the library's. The first two numbers are the SONAME's. */
#define GRIDJIT_VERSION "0.2.0"
#define GRIDJIT_VERSION_MAJOR 0
#define GRIDJIT_VERSION_MINOR 2
#define GRIDJIT_VERSION_PATCH 0

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

typedef struct gridjit_arguments gridjit_arguments;
typedef struct gridjit_array gridjit_array;
typedef struct gridjit_axis gridjit_axis;
typedef struct gridjit_definitions gridjit_definitions;
typedef struct gridjit_engine gridjit_engine;
typedef struct gridjit_event gridjit_event;
typedef struct gridjit_function gridjit_function;
typedef struct gridjit_kernel gridjit_kernel;
typedef struct gridjit_split gridjit_split;

/* Releases any handle, structure or text that gridjit has made, with all that it points to. */
void gridjit_free(const void* object);

typedef struct gridjit_names {
  size_t count;
  const char* const* names;
} gridjit_names;

/* ---- Errors ---- */

typedef enum gridjit_status {
  GRIDJIT_OK = 0,
  GRIDJIT_ERROR_OTHER = 1, /* Such as an exception from a callback. */
  GRIDJIT_ERROR_SYNTAX = 2,
  GRIDJIT_ERROR_NAME = 3,
  GRIDJIT_ERROR_TYPE = 4,
  GRIDJIT_ERROR_LIMIT = 5,
  GRIDJIT_ERROR_UNSUPPORTED = 6,
  GRIDJIT_ERROR_ARGUMENT = 7,
  GRIDJIT_ERROR_EXTENT = 8,
  GRIDJIT_ERROR_BOUNDS = 9,
  GRIDJIT_ERROR_MEMORY = 10,
  GRIDJIT_ERROR_DEVICE = 11,
  GRIDJIT_ERROR_COMPILER = 12,
  GRIDJIT_ERROR_CANCELLED = 13
} gridjit_status;

/* Offset and length count bytes; line and column count characters from 1. */
typedef struct gridjit_span {
  size_t offset;
  size_t length;
  int line;
  int column;
} gridjit_span;

/* These describe this thread's latest failure, and last until its next. The message shows the text
 * with a caret, and the span is NULL unless the cause lies in the text. */
const char* gridjit_error_message(void);
const char* gridjit_error_cause(void);
const gridjit_span* gridjit_error_span(void);
/* A code such as "unknown_name", or else "other", and the name that it is about, or else "". */
const char* gridjit_error_code(void);
const char* gridjit_error_subject(void);

/* ---- Axes ---- */

gridjit_status gridjit_linspace(double a, double b, int64_t n, gridjit_axis** axis);
gridjit_status gridjit_cells(double a, double b, int64_t n, gridjit_axis** axis);
gridjit_status gridjit_periodic(double a, double b, int64_t n, gridjit_axis** axis);
gridjit_status gridjit_geomspace(double a, double b, int64_t n, gridjit_axis** axis);
gridjit_status gridjit_range(int64_t n, gridjit_axis** axis);
gridjit_status gridjit_axis_create(const double* coordinates, int64_t n, gridjit_axis** axis);
gridjit_status gridjit_axis_window(const gridjit_axis* axis, int64_t lo, int64_t hi,
                                   gridjit_axis** window);
gridjit_status gridjit_axis_size(const gridjit_axis* axis, int64_t* size);
gridjit_status gridjit_axis_read(const gridjit_axis* axis, int64_t first, int64_t count,
                                 double* coordinates);

/* ---- Arrays ---- */

typedef enum gridjit_dtype {
  GRIDJIT_NO_DTYPE = 0, /* Every function refuses it. */
  GRIDJIT_INT8 = 1,
  GRIDJIT_INT16 = 2,
  GRIDJIT_INT32 = 3,
  GRIDJIT_INT64 = 4,
  GRIDJIT_UINT8 = 5,
  GRIDJIT_UINT16 = 6,
  GRIDJIT_UINT32 = 7,
  GRIDJIT_UINT64 = 8,
  GRIDJIT_FLOAT32 = 9,
  GRIDJIT_FLOAT64 = 10,
  GRIDJIT_COMPLEX64 = 11,
  GRIDJIT_COMPLEX128 = 12,
  GRIDJIT_BOOL = 13
} gridjit_dtype;

typedef enum gridjit_order { GRIDJIT_ORDER_C = 0, GRIDJIT_ORDER_F = 1 } gridjit_order;

/* Describes memory that somebody else owns. Functions copy the description, never the elements. */
typedef struct gridjit_view {
  void* data;
  gridjit_dtype dtype;
  int rank;
  const int64_t* shape;        /* NULL for rank 0. */
  gridjit_order order;         /* Of a dense array. */
  const int64_t* byte_strides; /* NULL for a dense array. */
  const char* device;          /* "cpu", "cuda" or "cuda:N"; NULL is the CPU. */
  size_t struct_size;
} gridjit_view;

gridjit_status gridjit_parse_dtype(const char* name, gridjit_dtype* dtype);
/* These give NULL and 0 for what is no dtype. */
const char* gridjit_dtype_name(gridjit_dtype dtype);
size_t gridjit_dtype_size(gridjit_dtype dtype);

/* Allocates a dense array of the type, shape, order and device of `like`. */
gridjit_status gridjit_array_empty(const gridjit_view* like, gridjit_array** array);
/* Refers to the memory of `view`. */
gridjit_status gridjit_array_wrap(const gridjit_view* view, gridjit_array** array);
/* A copy, or on the array's own device, the same memory. */
gridjit_status gridjit_array_to(const gridjit_array* array, const char* device,
                                gridjit_array** moved);
/* It always has strides, and lasts as long as the array. NULL for what is no array. */
const gridjit_view* gridjit_array_view(const gridjit_array* array);
/* Copies all `count` elements to the host, in C order. `dtype` is the array's own, complex128, or
 * for a real array float64. */
gridjit_status gridjit_array_read(const gridjit_array* array, gridjit_dtype dtype, int64_t count,
                                  void* elements);

/* ---- The arguments of a call ----
 * Setting a name again replaces its value. Where a call takes arguments, NULL stands for none. */

gridjit_status gridjit_arguments_create(gridjit_arguments** arguments);
/* Axes are in the order in which they are first set. */
gridjit_status gridjit_set_axis(gridjit_arguments* arguments, const char* name,
                                const gridjit_axis* axis);
gridjit_status gridjit_set_scalar(gridjit_arguments* arguments, const char* name, double value);
/* An integer acts as a whole literal does, with all its bits. */
gridjit_status gridjit_set_integer(gridjit_arguments* arguments, const char* name, int64_t value);
gridjit_status gridjit_set_unsigned(gridjit_arguments* arguments, const char* name, uint64_t value);
gridjit_status gridjit_set_complex(gridjit_arguments* arguments, const char* name, double real,
                                   double imaginary);
gridjit_status gridjit_set_array(gridjit_arguments* arguments, const char* name,
                                 const gridjit_view* view);
/* Lists an input for gridjit_compile, as setting it does, but gives it no value. */
gridjit_status gridjit_declare_input(gridjit_arguments* arguments, const char* name);
/* `name` may be NULL for a formula's one result. A NULL view removes the out. */
gridjit_status gridjit_set_out(gridjit_arguments* arguments, const char* name,
                               const gridjit_view* view);
/* One of region ("1:-1, 2:"), dtype ("float32"), order ("C", "F"), components ("first", "last"),
 * device ("auto", "cpu", "cuda:1"), precision ("double", "single"), math ("precise", "fast"),
 * overflow ("error", "wrap"), threads ("4"), seed ("7"), results ("a, b") and aligned ("u, w").
 * A NULL value unsets it. */
gridjit_status gridjit_set_option(gridjit_arguments* arguments, const char* name,
                                  const char* value);
/* A CUstream or cudaStream_t, with NULL for the default stream. Unset the option "stream" for none.
 */
gridjit_status gridjit_set_stream(gridjit_arguments* arguments, void* stream);
gridjit_status gridjit_set_should_stop(gridjit_arguments* arguments, int (*should_stop)(void* data),
                                       void* data);
gridjit_status gridjit_set_progress(gridjit_arguments* arguments,
                                    void (*progress)(void* data, double share), void* data);

/* ---- What a host adds ---- */

typedef struct gridjit_native {
  size_t arity;
  double (*callback)(void* data, const double* arguments); /* NULL if it has no form on the CPU. */
  void* data;
  const char* cuda_source; /* NULL if it has no form on a GPU. */
  const char* cuda_name;   /* NULL for the function's own. */
  size_t struct_size;
} gridjit_native;

gridjit_status gridjit_definitions_create(gridjit_definitions** definitions);
gridjit_status gridjit_add_constant(gridjit_definitions* definitions, const char* name,
                                    double value);
gridjit_status gridjit_add_complex_constant(gridjit_definitions* definitions, const char* name,
                                            double real, double imaginary);
gridjit_status gridjit_add_functions(gridjit_definitions* definitions, const char* text);
gridjit_status gridjit_add_native(gridjit_definitions* definitions, const char* name,
                                  const gridjit_native* native);

/* ---- Engines ---- */

typedef struct gridjit_engine_options {
  const char* cache_dir;     /* NULL for the default, as for the target. */
  uint64_t disk_cache_bytes; /* 0 for the default, as for the entries. */
  size_t memory_cache_entries;
  const char* cpu_target;
  int no_disk_cache; /* Anything but 0 turns that cache off. */
  int no_memory_cache;
  size_t struct_size;
} gridjit_engine_options;

typedef struct gridjit_engine_state {
  const char* cpu_target;
  uint64_t compiled;
  uint64_t from_disk;
  uint64_t resident;
  double compile_seconds;
  const char* cache_dir; /* Empty if the disk cache is off. */
  uint64_t cache_entries;
  uint64_t cache_bytes;
  uint64_t cache_capacity;
  const char* cache_problem;
  size_t struct_size;
} gridjit_engine_state;

gridjit_engine_options gridjit_default_engine_options(void);
/* `options` may be NULL. */
gridjit_status gridjit_engine_create(const gridjit_engine_options* options,
                                     gridjit_engine** engine);
gridjit_status gridjit_engine_with_definitions(const gridjit_engine* engine,
                                               const gridjit_definitions* definitions,
                                               gridjit_engine** changed);
gridjit_status gridjit_engine_inspect(const gridjit_engine* engine, gridjit_engine_state** state);
gridjit_status gridjit_engine_clear_cache(const gridjit_engine* engine);

/* ---- Evaluating ----
 * `result` and `results` may be NULL if every result has an out. */

typedef struct gridjit_results {
  size_t count;
  const char* const* names;
  const gridjit_array* const* arrays; /* They are freed with this, and not by themselves. */
  size_t struct_size;
} gridjit_results;

gridjit_status gridjit_eval(const gridjit_engine* engine, const char* formula,
                            const gridjit_arguments* arguments, gridjit_array** result);
gridjit_status gridjit_eval_all(const gridjit_engine* engine, const char* formula,
                                const gridjit_arguments* arguments, gridjit_results** results);

/* It takes the axes, the names of the inputs, the outs and the options. */
gridjit_status gridjit_compile(const gridjit_engine* engine, const char* formula,
                               const gridjit_arguments* arguments, gridjit_kernel** kernel);
/* Axes, outs and options in `arguments` replace the kernel's, for this run. */
gridjit_status gridjit_kernel_eval(const gridjit_kernel* kernel, const gridjit_arguments* arguments,
                                   gridjit_array** result);
gridjit_status gridjit_kernel_eval_all(const gridjit_kernel* kernel,
                                       const gridjit_arguments* arguments,
                                       gridjit_results** results);
/* Runs the kernel on each of `count` boxes, in one launch on a GPU. A box has its own axes, inputs,
 * outs and region, and takes the rest from `shared`, which may be NULL. No box may write what
 * another reads or writes. */
gridjit_status gridjit_kernel_run_boxes(const gridjit_kernel* kernel,
                                        const gridjit_arguments* shared, size_t count,
                                        const gridjit_arguments* const* boxes);
gridjit_status gridjit_kernel_inputs(const gridjit_kernel* kernel, gridjit_names** inputs);
gridjit_status gridjit_kernel_results(const gridjit_kernel* kernel, gridjit_names** results);

/* ---- Functions of one point ----
 * Of `options`, which may be NULL, they take precision, math, results, variables and tables, and
 * refuse the rest. */

/* Has each call of a function read `name` from the host's memory. Other calls refuse it. */
gridjit_status gridjit_set_variable(gridjit_arguments* options, const char* name,
                                    const double* address);
/* Names an array for `interp` and for subscripts, which gridjit_function_create copies. A device
 * function takes a pointer for each table, in the order in which they are first set. */
gridjit_status gridjit_set_table(gridjit_arguments* options, const char* name,
                                 const gridjit_view* view);
/* The same, but each call reads the host's memory, which must outlast the function. Knots cannot be
 * in place. */
gridjit_status gridjit_set_table_in_place(gridjit_arguments* options, const char* name,
                                          const gridjit_view* view);

/* The doubles of one parameter or one result: that of point i is i*byte_stride bytes after `data`.
 * The stride may be negative, or for a value that all points share, 0. */
typedef struct gridjit_column {
  const double* data; /* Those of results are written. */
  int64_t byte_stride;
} gridjit_column;

typedef struct gridjit_function_code {
  size_t parameter_count;
  size_t result_count;
  void (*of_arrays)(const double* arguments, double* results);
  void (*of_scalars)(void); /* Cast it to double (*)(double, ...). NULL for several results. */
  size_t struct_size;
} gridjit_function_code;

typedef struct gridjit_device_function {
  const char* source;
  size_t result_count;
  size_t struct_size;
} gridjit_device_function;

gridjit_status gridjit_function_create(const gridjit_engine* engine, const char* formula,
                                       size_t parameter_count, const char* const* parameters,
                                       const gridjit_arguments* options,
                                       gridjit_function** function);
/* It lasts, and so do its pointers, as long as the function. NULL for what is no function. */
const gridjit_function_code* gridjit_function_get_code(const gridjit_function* function);
/* Computes `count` points in vectors, with the bits of single calls. A result may overwrite an
 * argument of its own point, and any other overlap is refused. The first batch compiles, unless
 * gridjit_function_compile_batch has; the others allocate nothing and take no lock. */
gridjit_status gridjit_function_batch(const gridjit_function* function, size_t count,
                                      size_t argument_count, const gridjit_column* arguments,
                                      size_t result_count, const gridjit_column* results);
gridjit_status gridjit_function_compile_batch(const gridjit_function* function);
gridjit_status gridjit_device_function_create(const gridjit_engine* engine, const char* name,
                                              const char* formula, size_t parameter_count,
                                              const char* const* parameters,
                                              const gridjit_arguments* options,
                                              gridjit_device_function** function);

/* ---- Asking without running ---- */

typedef struct gridjit_dimension_info {
  const char* name;
  int64_t first;
  int64_t extent;
  int holds_components;
} gridjit_dimension_info;

typedef struct gridjit_result_info {
  const char* name;
  gridjit_dtype dtype;
  int rank;
  const gridjit_dimension_info* dimensions;
} gridjit_result_info;

typedef struct gridjit_description {
  size_t result_count;
  const gridjit_result_info* results;
  gridjit_names subscripted;
  gridjit_names axes_read;
  gridjit_names axes_repeated;
  size_t struct_size;
} gridjit_description;

typedef enum gridjit_subscript_role {
  GRIDJIT_ROLE_INPUT = 0,
  GRIDJIT_ROLE_BARE_INPUT = 1,
  GRIDJIT_ROLE_AXIS = 2,
  GRIDJIT_ROLE_ASSIGNED = 3,
  GRIDJIT_ROLE_TARGET = 4
} gridjit_subscript_role;

typedef struct gridjit_subscript_info {
  const char* array;
  size_t dimension;
  const char* index;
  size_t binding;
  int64_t factor;
  gridjit_subscript_role role;
  int is_alone;
} gridjit_subscript_info;

/* The rest of a description. It stands apart, since a gridjit_split_plan holds the other part. */
typedef struct gridjit_details {
  size_t subscript_count;
  const gridjit_subscript_info* subscripts;
  size_t result_count;
  const gridjit_names* axes_unused; /* By result, as the next is. */
  const int* is_whole;
  size_t struct_size;
} gridjit_details;

/* Fails as gridjit_eval_all would refuse the same arguments. */
gridjit_status gridjit_check(const gridjit_engine* engine, const char* formula,
                             const gridjit_arguments* arguments);
gridjit_status gridjit_inputs_of(const gridjit_engine* engine, const char* formula,
                                 const gridjit_arguments* arguments, gridjit_names** inputs);
gridjit_status gridjit_result_names(const char* formula, const gridjit_arguments* arguments,
                                    gridjit_names** results);
gridjit_status gridjit_describe(const gridjit_engine* engine, const char* formula,
                                const gridjit_arguments* arguments,
                                gridjit_description** description);
gridjit_status gridjit_describe_details(const gridjit_engine* engine, const char* formula,
                                        const gridjit_arguments* arguments,
                                        gridjit_details** details);
/* `listing` is "plan", "cuda", "ptx", "resources", "llvm", "asm" or "ir". `arch` may be NULL. */
gridjit_status gridjit_show(const gridjit_engine* engine, const char* listing, const char* formula,
                            const gridjit_arguments* arguments, const char* arch, char** text);

/* ---- Blocks for schedulers ----
 * -1 stands for no loop, no stage and no result. */

typedef struct gridjit_split_loop {
  const char* name;
  int64_t extent;
  int is_reduced;
} gridjit_split_loop;

typedef struct gridjit_split_dimension {
  int64_t loop;
  int64_t first;
  int64_t extent;
} gridjit_split_dimension;

typedef struct gridjit_split_operand {
  const char* input;
  int64_t stage;
  int rank;
  const gridjit_split_dimension* dimensions;
} gridjit_split_operand;

typedef struct gridjit_split_stage {
  size_t loop_count;
  const gridjit_split_loop* loops;
  size_t operand_count;
  const gridjit_split_operand* operands;
  int rank;
  const gridjit_split_dimension* output;
  int64_t result;
} gridjit_split_stage;

typedef struct gridjit_split_cut {
  const char* input;
  size_t dimension;
} gridjit_split_cut;

typedef struct gridjit_split_plan {
  gridjit_description description;
  size_t stage_count;
  const gridjit_split_stage* stages;
  size_t struct_size;
} gridjit_split_plan;

gridjit_status gridjit_split_create(const gridjit_engine* engine, const char* formula,
                                    const gridjit_arguments* arguments, gridjit_split** split);
gridjit_status gridjit_split_get_plan(const gridjit_split* split, gridjit_split_plan** plan);
gridjit_status gridjit_split_across(const gridjit_split* split, size_t cut_count,
                                    const gridjit_split_cut* cuts, gridjit_split** across);
/* `begins` and `ends` are as for gridjit_split_run. It fills `reach_begins` and `reach_ends`, which
 * have an element for each dimension of the operand. */
gridjit_status gridjit_split_reach(const gridjit_split* split, size_t stage, const int64_t* begins,
                                   const int64_t* ends, size_t operand, int64_t* reach_begins,
                                   int64_t* reach_ends);
/* `begins` and `ends` have an element for each of the stage's loops, and `operands` one for each of
 * its operands. */
gridjit_status gridjit_split_run(const gridjit_split* split, size_t stage, const int64_t* begins,
                                 const int64_t* ends, const gridjit_view* operands,
                                 gridjit_array** block);
gridjit_status gridjit_split_combine(const gridjit_split* split, size_t stage,
                                     const gridjit_view* parts, gridjit_array** totals);

/* ---- Streams ---- */

gridjit_status gridjit_event_create(const char* device, void* stream, gridjit_event** event);
gridjit_status gridjit_event_is_done(const gridjit_event* event, int* is_done);
gridjit_status gridjit_event_wait(const gridjit_event* event);
gridjit_status gridjit_event_precede(const gridjit_event* event, void* stream);

/* ---- This build and this machine ---- */

typedef struct gridjit_cpu_info {
  const char* name;
  int threads;
  const char* compiler;
  gridjit_names targets;
  size_t struct_size;
} gridjit_cpu_info;

typedef struct gridjit_gpu_info {
  const char* name;
  const char* arch;
  uint64_t memory_bytes;
  const char* problem;
} gridjit_gpu_info;

typedef struct gridjit_cuda_info {
  const char* driver;
  gridjit_names compilers;
  size_t gpu_count;
  const gridjit_gpu_info* gpus;
  const char* problem;
  size_t struct_size;
} gridjit_cuda_info;

typedef struct gridjit_builtin {
  gridjit_names names;
  const char* parameters;
  const char* summary;
} gridjit_builtin;

typedef struct gridjit_builtins {
  size_t count;
  const gridjit_builtin* functions;
  size_t struct_size;
} gridjit_builtins;

const char* gridjit_version(void);
gridjit_status gridjit_get_cpu_info(gridjit_cpu_info** info);
gridjit_status gridjit_get_cuda_info(gridjit_cuda_info** info);
gridjit_status gridjit_get_builtins(gridjit_builtins** builtins);
gridjit_status gridjit_add_nvrtc_folder(const char* folder);
/* Gives the GPU memory that gridjit keeps for its next calls back to the driver. */
gridjit_status gridjit_release_gpu_memory(void);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*, performance-enum-size) */

#endif
