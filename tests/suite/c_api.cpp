// The C interface. The examples use it from C and from Fortran.
#include <gridjit/gridjit.h>

#include "tests/support/suite.hpp"

using namespace support;

#define OK(...)                             \
  do {                                      \
    const gridjit_status own = __VA_ARGS__; \
    INFO(gridjit_error_message());          \
    REQUIRE(own == GRIDJIT_OK);             \
  } while (false)

namespace {

template <class T>
struct Owned {
  Owned() = default;
  ~Owned() { gridjit_free(object); }
  Owned(const Owned&) = delete;
  Owned& operator=(const Owned&) = delete;

  T** out() {
    gridjit_free(object);
    return &object;
  }
  operator T*() const { return object; }
  T* operator->() const { return object; }

  T* object = nullptr;
};

Values elements_of(const gridjit_array* array) {
  const gridjit_view& view = *gridjit_array_view(array);
  std::int64_t count = 1;
  for (int d = 0; d < view.rank; ++d) count *= view.shape[d];
  Values all(static_cast<std::size_t>(count));
  OK(gridjit_array_read(array, GRIDJIT_FLOAT64, count, all.data()));
  return all;
}

std::vector<std::string> strings(const gridjit_names& list) {
  return {list.names, list.names + list.count};
}

/// An engine, and arguments with the axis x = 0, 1, 2, 3.
struct InC {
  InC() {
    OK(gridjit_engine_create(nullptr, own_engine.out()));
    OK(gridjit_arguments_create(arguments.out()));
    OK(gridjit_linspace(0, 3, 4, axis.out()));
    OK(gridjit_set_axis(arguments, "x", axis));
  }

  Values evaluated(const char* formula) {
    OK(gridjit_eval(own_engine, formula, arguments, array.out()));
    return elements_of(array);
  }

  Owned<gridjit_engine> own_engine;
  Owned<gridjit_arguments> arguments;
  Owned<gridjit_axis> axis;
  Owned<gridjit_array> array;
};

}  // namespace

TEST_CASE_METHOD(InC, "C: every kind of axis") {
  const auto agrees = [&](gridjit_status status, const gridjit::Axis& expected) {
    OK(status);
    std::int64_t size = 0;
    OK(gridjit_axis_size(axis, &size));
    Values read(static_cast<std::size_t>(size));
    OK(gridjit_axis_read(axis, 0, size, read.data()));
    OK(gridjit_set_axis(arguments, "x", axis));
    return read == expected.coordinates() && read == evaluated("x");
  };
  CHECK(agrees(gridjit_cells(1, 2, 3, axis.out()), gridjit::cells(1, 2, 3)));
  CHECK(agrees(gridjit_geomspace(1, 2, 3, axis.out()), gridjit::geomspace(1, 2, 3)));
  CHECK(agrees(gridjit_range(3, axis.out()), gridjit::range(3)));
  CHECK(agrees(gridjit_axis_create(Values{4, 1}.data(), 2, axis.out()), gridjit::Axis({4, 1})));
  Owned<gridjit_axis> ring;
  OK(gridjit_periodic(1, 2, 3, ring.out()));
  CHECK(agrees(gridjit_axis_window(ring, -1, 3, axis.out()),
               gridjit::periodic(1, 2, 3).window(-1, 3)));
  CHECK(gridjit_axis_read(ring, 2, 2, Values(2).data()) == GRIDJIT_ERROR_ARGUMENT);
}

TEST_CASE_METHOD(InC, "C: integer scalars have all their bits, and may wrap") {
  OK(gridjit_set_integer(arguments, "n", INT64_MAX));
  OK(gridjit_set_unsigned(arguments, "m", UINT64_MAX));
  CHECK(evaluated("m - 2*n + x") == Values{1, 2, 3, 4});
  CHECK(gridjit_eval(own_engine, "n + index(x)", arguments, array.out()) == GRIDJIT_ERROR_ARGUMENT);
  OK(gridjit_set_option(arguments, "overflow", "wrap"));
  CHECK(evaluated("m + index(x) < 2") == Values{0, 1, 1, 0});
}

TEST_CASE_METHOD(InC, "C: inputs, outs and options") {
  Values host{1, 2, 3, 4};
  const std::int64_t extent = 4;
  const std::int64_t backwards = -8;
  const gridjit_view reversed{&host[3],        GRIDJIT_FLOAT64, 1,       &extent,
                              GRIDJIT_ORDER_C, &backwards,      nullptr, sizeof reversed};
  Owned<gridjit_array> wrapped;
  Owned<gridjit_array> u;
  OK(gridjit_array_wrap(&reversed, wrapped.out()));
  OK(gridjit_array_to(wrapped, backend().device.name().c_str(), u.out()));
  OK(gridjit_set_array(arguments, "u", gridjit_array_view(u)));
  OK(gridjit_set_scalar(arguments, "e", 1));
  OK(gridjit_set_scalar(arguments, "e", 10));
  OK(gridjit_set_complex(arguments, "z", 0, 2));
  CHECK(evaluated("e*u + imag(z)*x") == Values{40, 32, 24, 16});
  CHECK(gridjit_array_view(array)->device == backend().device.name());

  for (const auto& [name, value] : {std::pair("dtype", "float32"),
                                    {"order", "F"},
                                    {"components", "last"},
                                    {"region", "1:"},
                                    {"precision", "double"},
                                    {"math", "fast"},
                                    {"threads", "1"},
                                    {"seed", "18446744073709551615"},
                                    {"device", "auto"}})
    OK(gridjit_set_option(arguments, name, value));
  CHECK(evaluated("[x, u]") == Values{1, 3, 2, 2, 3, 1});
  CHECK(gridjit_array_view(array)->byte_strides[1] == 12);
  CHECK(gridjit_array_view(array)->order == GRIDJIT_ORDER_F);
  for (const char* name : {"dtype", "region"}) OK(gridjit_set_option(arguments, name, nullptr));

  Owned<gridjit_array> out;
  Owned<gridjit_results> results;
  OK(gridjit_array_empty(gridjit_array_view(u), out.out()));
  OK(gridjit_set_out(arguments, "b", gridjit_array_view(out)));
  OK(gridjit_set_option(arguments, "results", "a, b"));
  CHECK(gridjit_eval_all(own_engine, "a = sum(u); b = u/2", arguments, nullptr) ==
        GRIDJIT_ERROR_ARGUMENT);
  OK(gridjit_eval_all(own_engine, "a = sum(u); b = u/2", arguments, results.out()));
  CHECK(strings({results->count, results->names}) == std::vector<std::string>{"a", "b"});
  CHECK(elements_of(results->arrays[0]) == Values{10});
  CHECK(elements_of(out) == Values{2, 1.5, 1, 0.5});
}

TEST_CASE_METHOD(InC, "C: a kernel outlives its engine, and a run changes its axes and options") {
  Owned<gridjit_kernel> kernel;
  Owned<gridjit_names> names;
  OK(gridjit_declare_input(arguments, "e"));
  OK(gridjit_set_option(arguments, "region", "1:"));
  OK(gridjit_compile(own_engine, "v = e*x", arguments, kernel.out()));
  *own_engine.out() = nullptr;
  OK(gridjit_kernel_inputs(kernel, names.out()));
  CHECK(strings(*names) == std::vector<std::string>{"e"});
  OK(gridjit_kernel_results(kernel, names.out()));
  CHECK(strings(*names) == std::vector<std::string>{"v"});
  CHECK(gridjit_kernel_eval(kernel, nullptr, array.out()) == GRIDJIT_ERROR_NAME);

  double share = 0;
  OK(gridjit_arguments_create(arguments.out()));
  OK(gridjit_range(3, axis.out()));
  OK(gridjit_set_axis(arguments, "x", axis));
  OK(gridjit_set_scalar(arguments, "e", 1.5));
  OK(gridjit_set_option(arguments, "dtype", "int32"));
  OK(gridjit_set_progress(
      arguments, [](void* data, double done) { *static_cast<double*>(data) = done; }, &share));
  Owned<gridjit_results> results;
  OK(gridjit_kernel_eval_all(kernel, arguments, results.out()));
  CHECK(elements_of(results->arrays[0]) == Values{1, 3});
  CHECK(share == 1);
}

TEST_CASE_METHOD(InC, "C: definitions and functions of one point") {
  Owned<gridjit_definitions> host;
  Owned<gridjit_engine> plain;
  double factor = 3;
  const gridjit_native scaled{
      1,        [](void* data, const double* x) { return *static_cast<double*>(data) * x[0]; },
      &factor,  "__device__ double thrice(double x) { return 3*x; }",
      "thrice", sizeof scaled};
  OK(gridjit_definitions_create(host.out()));
  OK(gridjit_add_constant(host, "k", 2));
  OK(gridjit_add_complex_constant(host, "z", 0, 1));
  OK(gridjit_add_native(host, "scaled", &scaled));
  OK(gridjit_add_functions(host, "f(s) = scaled(s) + k*imag(z)"));
  OK(gridjit_engine_create(nullptr, plain.out()));
  OK(gridjit_engine_with_definitions(plain, host, own_engine.out()));
  CHECK(evaluated("f(x)") == Values{2, 5, 8, 11});

  const std::array parameters{"a", "b"};
  Owned<gridjit_function> function;
  OK(gridjit_function_create(own_engine, "f(a) - b", 2, parameters.data(), nullptr,
                             function.out()));
  CHECK(reinterpret_cast<double (*)(double, double)>(
            gridjit_function_get_code(function)->of_scalars)(2, 1) == 7);
  CHECK(gridjit_function_create(own_engine, "a", 2, parameters.data(), arguments, function.out()) ==
        GRIDJIT_ERROR_ARGUMENT);
  OK(gridjit_arguments_create(arguments.out()));
  OK(gridjit_set_option(arguments, "results", "q p"));
  OK(gridjit_function_create(own_engine, "p = a + b; q = a*b", 2, parameters.data(), arguments,
                             function.out()));
  Values pair{2, 5};
  gridjit_function_get_code(function)->of_arrays(pair.data(), pair.data());
  CHECK(pair == Values{10, 7});
  Owned<gridjit_device_function> source;
  OK(gridjit_device_function_create(own_engine, "g", "p = a; q = b", 2, parameters.data(),
                                    arguments, source.out()));
  OK(gridjit_set_variable(arguments, "c", &factor));
  OK(gridjit_function_create(own_engine, "p = c; q = -c", 0, nullptr, arguments, function.out()));
  gridjit_function_get_code(function)->of_arrays(nullptr, pair.data());
  CHECK(pair == Values{-3, 3});
  CHECK_THAT(source->source, Contains("void g(double p0, double p1, double* results)"));
}

TEST_CASE_METHOD(InC, "C: a function takes tables and batches") {
  Values knots{0, 1, 2};
  Values heights{0, 10, 40};
  const std::int64_t length = 3;
  gridjit_view view{};
  view.dtype = GRIDJIT_FLOAT64;
  view.rank = 1;
  view.shape = &length;
  OK(gridjit_arguments_create(arguments.out()));
  view.data = knots.data();
  OK(gridjit_set_table(arguments, "xs", &view));
  view.data = heights.data();
  OK(gridjit_set_table_in_place(arguments, "ys", &view));
  const std::array parameters{"x", "t"};
  const char* formula = "interp(x, xs, ys) + t";
  Owned<gridjit_function> function;
  OK(gridjit_function_create(own_engine, formula, 2, parameters.data(), arguments, function.out()));
  OK(gridjit_function_compile_batch(function));
  Owned<gridjit_device_function> source;
  OK(gridjit_device_function_create(own_engine, "g", formula, 2, parameters.data(), arguments,
                                    source.out()));
  CHECK_THAT(source->source,
             Contains("g(double p0, double p1, const double* t0, const double* t1)"));
  CHECK(gridjit_eval(own_engine, "1", arguments, array.out()) == GRIDJIT_ERROR_ARGUMENT);

  knots[1] = 1.75;
  heights[2] = 20;
  Values pairs{0.5, -1, 1.5, -1, 9, -1};
  const double time = 100;
  const std::array<gridjit_column, 2> given{{{pairs.data(), 16}, {&time, 0}}};
  gridjit_column result{&pairs[5], -16};
  OK(gridjit_function_batch(function, 3, 2, given.data(), 1, &result));
  CHECK(pairs == Values{0.5, 120, 1.5, 115, 9, 105});
  const auto refused = [&](std::size_t count, std::size_t columns) -> std::string {
    CHECK(gridjit_function_batch(function, count, columns, given.data(), 1, &result) ==
          GRIDJIT_ERROR_ARGUMENT);
    return gridjit_error_message();
  };
  CHECK_THAT(refused(3, 1), Contains("takes 2 arguments"));
  CHECK_THAT(refused(SIZE_MAX, 2), Contains("negative"));
  result.data = &pairs[4];
  CHECK_THAT(refused(3, 2), Contains("another point"));
  result.data = nullptr;
  CHECK_THAT(refused(3, 2), Contains("no data"));
}

TEST_CASE_METHOD(InC, "C: the details of a description") {
  Owned<gridjit_details> details;
  OK(gridjit_describe_details(own_engine, "2^10", arguments, details.out()));
  CHECK(std::pair(details->result_count, details->is_whole[0]) == std::pair(std::size_t{1}, 1));
  CHECK(strings(details->axes_unused[0]) == std::vector<std::string>{"x"});
  OK(gridjit_describe_details(own_engine, "v[i] = x[2*i]/3", arguments, details.out()));
  CHECK(details->is_whole[0] == 0);
  const std::span all(details->subscripts, details->subscript_count);
  const auto read = std::ranges::find(all, GRIDJIT_ROLE_AXIS, &gridjit_subscript_info::role);
  REQUIRE(read != all.end());
  CHECK(fmt::format("{}[{}*{}]", read->array, read->factor, read->index) == "x[2*i]");
}

TEST_CASE_METHOD(InC, "C: questions about a formula") {
  Owned<gridjit_names> names;
  Owned<gridjit_description> description;
  Owned<char> text;
  OK(gridjit_check(own_engine, "sin(x)", arguments));
  OK(gridjit_inputs_of(own_engine, "a*x + b", arguments, names.out()));
  CHECK(strings(*names) == std::vector<std::string>{"a", "b"});
  OK(gridjit_result_names("v[i] = u[i]; w[i] = u[i]", nullptr, names.out()));
  CHECK(strings(*names) == std::vector<std::string>{"v", "w"});
  OK(gridjit_describe(own_engine, "[x, 1i]", arguments, description.out()));
  const gridjit_result_info& result = description->results[0];
  CHECK(std::tuple(result.dtype, result.rank, result.dimensions[0].holds_components,
                   result.dimensions[1].extent) == std::tuple(GRIDJIT_COMPLEX128, 2, 1, 4));
  CHECK(strings(description->axes_read) == std::vector<std::string>{"x"});
  OK(gridjit_show(own_engine, "cuda", "sin(x)", arguments, nullptr, text.out()));
  CHECK_THAT(text.object, Contains("__global__"));
}

TEST_CASE_METHOD(InC, "C: a split call is combined from its blocks") {
  Owned<gridjit_split> split;
  Owned<gridjit_split_plan> plan;
  OK(gridjit_range(100, axis.out()));
  OK(gridjit_set_axis(arguments, "x", axis));
  OK(gridjit_split_create(own_engine, "sum(x)", arguments, split.out()));
  OK(gridjit_split_get_plan(split, plan.out()));
  REQUIRE(plan->stage_count == 2);
  CHECK(std::tuple(plan->stages[0].loops[0].extent, plan->stages[0].result,
                   plan->stages[1].operands[0].stage) == std::tuple(100, -1, 0));
  std::array<std::int64_t, 2> parts{};
  const std::array<std::int64_t, 3> cuts{0, 30, 100};
  for (std::size_t b = 0; b < 2; ++b) {
    OK(gridjit_split_run(split, 0, &cuts.at(b), &cuts.at(b + 1), nullptr, array.out()));
    OK(gridjit_array_read(array, GRIDJIT_INT64, 1, &parts.at(b)));
  }
  const std::array<std::int64_t, 2> shape{1, 2};
  const gridjit_view stacked{parts.data(),    GRIDJIT_INT64, 2,       shape.data(),
                             GRIDJIT_ORDER_C, nullptr,       nullptr, 0};
  Owned<gridjit_array> totals;
  OK(gridjit_split_combine(split, 0, &stacked, totals.out()));
  OK(gridjit_split_run(split, 1, nullptr, nullptr, gridjit_array_view(totals), array.out()));
  CHECK(elements_of(array) == Values{4950});
}

TEST_CASE_METHOD(InC, "C: streams and events", "[cuda]") {
  Owned<gridjit_event> event;
  int is_done = 0;
  OK(gridjit_set_stream(arguments, nullptr));
  OK(gridjit_eval(own_engine, "2*x", arguments, array.out()));
  OK(gridjit_event_create("cuda", nullptr, event.out()));
  OK(gridjit_event_precede(event, nullptr));
  OK(gridjit_event_wait(event));
  OK(gridjit_event_is_done(event, &is_done));
  CHECK(is_done == 1);
  CHECK(elements_of(array) == Values{0, 2, 4, 6});
}

TEST_CASE_METHOD(InC, "C: failures are statuses with their causes", "[once]") {
  CHECK(gridjit_check(own_engine, "1 +\n sine(x)", arguments) == GRIDJIT_ERROR_NAME);
  REQUIRE(gridjit_error_span() != nullptr);
  CHECK(std::tuple(gridjit_error_span()->line, gridjit_error_span()->column,
                   gridjit_error_span()->length) == std::tuple(2, 2, 4U));
  CHECK_THAT(gridjit_error_cause(), Catch::StartsWith("unknown function"));
  CHECK_THAT(gridjit_error_message(), Contains("^~~~"));
  CHECK(gridjit_error_code() == std::string("unknown_function"));
  CHECK(gridjit_error_subject() == std::string("sine"));

  const auto cause = [](gridjit_status status) -> std::string {
    return status == GRIDJIT_ERROR_ARGUMENT ? gridjit_error_cause() : "another status";
  };
  CHECK(cause(gridjit_eval(nullptr, "1", nullptr, array.out())) == "the engine is NULL");
  CHECK(gridjit_error_span() == nullptr);
  CHECK(gridjit_error_code() + std::string(gridjit_error_subject()) == "other");
  CHECK(array.object == nullptr);
  CHECK(cause(gridjit_eval(own_engine, nullptr, nullptr, array.out())) == "the formula is NULL");
  CHECK(cause(gridjit_engine_clear_cache(reinterpret_cast<gridjit_engine*>(axis.object))) ==
        "the engine is some other object");
  CHECK_THAT(cause(gridjit_set_option(arguments, "oder", "F")), Contains("order"));
  CHECK_THAT(cause(gridjit_set_option(arguments, "threads", "2x")), Contains("threads"));
  CHECK_THAT(cause(gridjit_set_option(arguments, "seed", "-1")), Contains("seed is '-1'"));
  CHECK_THAT(cause(gridjit_set_array(
                 arguments, "u",
                 &static_cast<const gridjit_view&>(gridjit_view{
                     nullptr, GRIDJIT_BOOL, -1, nullptr, GRIDJIT_ORDER_C, nullptr, nullptr, 0}))),
             Contains("negative"));

  OK(gridjit_range(1'000'000'000'000, axis.out()));
  OK(gridjit_set_axis(arguments, "x", axis));
  OK(gridjit_set_should_stop(arguments, [](void*) { return 1; }, nullptr));
  CHECK(gridjit_eval(own_engine, "sum(sin(x))", arguments, array.out()) == GRIDJIT_ERROR_CANCELLED);
  OK(gridjit_set_should_stop(
      arguments, [](void*) -> int { throw std::domain_error("the host's own"); }, nullptr));
  CHECK(gridjit_eval(own_engine, "sum(sin(x))", arguments, array.out()) == GRIDJIT_ERROR_OTHER);
  CHECK_THAT(gridjit_error_message(), Contains("the host's own"));
}

TEST_CASE_METHOD(InC, "C: a view is refused for what has been left out of it", "[once]") {
  std::array<bool, 4> mask{true, false, true, true};
  const std::int64_t extent = 4;
  gridjit_view view{};
  const auto require_refusal = [&](const char* cause) {
    REQUIRE(gridjit_set_array(arguments, "u", &view) == GRIDJIT_ERROR_ARGUMENT);
    CHECK_THAT(gridjit_error_cause(), Contains(cause));
    CHECK(gridjit_set_out(arguments, nullptr, &view) == GRIDJIT_ERROR_ARGUMENT);
    CHECK(gridjit_array_wrap(&view, array.out()) == GRIDJIT_ERROR_ARGUMENT);
    CHECK(gridjit_array_empty(&view, array.out()) == GRIDJIT_ERROR_ARGUMENT);
  };
  view.data = mask.data();
  view.shape = &extent;
  view.rank = 1;
  require_refusal("dtype is missing");
  view.dtype = GRIDJIT_BOOL;
  view.rank = 0;
  require_refusal("no rank");
  view.rank = 1;
  view.struct_size = sizeof view + 8;
  require_refusal("struct_size");
  view.struct_size = 0;
  OK(gridjit_set_array(arguments, "u", &view));
  OK(gridjit_set_option(arguments, "dtype", "bool"));
  CHECK(evaluated("not u") == Values{0, 1, 0, 0});
  CHECK(gridjit_array_view(array)->dtype == GRIDJIT_BOOL);
  CHECK(gridjit_array_read(array, GRIDJIT_NO_DTYPE, 4, mask.data()) == GRIDJIT_ERROR_ARGUMENT);
  CHECK(gridjit_dtype_name(GRIDJIT_NO_DTYPE) == nullptr);
  CHECK(std::string(gridjit_dtype_name(GRIDJIT_BOOL)) == "bool");

  CHECK(evaluated("any(u)") == Values{1});
  OK(gridjit_set_array(arguments, "one", gridjit_array_view(array)));
  view.data = nullptr;
  CHECK(gridjit_set_array(arguments, "u", &view) == GRIDJIT_ERROR_ARGUMENT);
}

TEST_CASE_METHOD(InC, "C: options of zeros keep the caches on", "[once]") {
  const TemporaryFolder folder;
  const std::string cache = folder / "cache";
  gridjit_engine_options options{};
  options.cache_dir = cache.c_str();
  const auto after_two_calls = [&] {
    Owned<gridjit_engine_state> state;
    OK(gridjit_engine_create(&options, own_engine.out()));
    evaluated("x");
    evaluated("x");
    OK(gridjit_engine_inspect(own_engine, state.out()));
    return std::tuple(state->compiled, state->from_disk, state->cache_capacity);
  };
  CHECK(after_two_calls() == std::tuple(1U, 0U, gridjit::EngineOptions().disk_cache_bytes));
  options.disk_cache_bytes = 1'000'000;
  CHECK(after_two_calls() == std::tuple(0U, 1U, 1'000'000U));
  options.no_disk_cache = 1;
  CHECK(after_two_calls() == std::tuple(1U, 0U, 0U));
  options.no_memory_cache = 1;
  CHECK(after_two_calls() == std::tuple(2U, 0U, 0U));
  options.struct_size = 4;
  CHECK(gridjit_engine_create(&options, own_engine.out()) == GRIDJIT_ERROR_ARGUMENT);
}

TEST_CASE_METHOD(InC, "C: the machine and the cache", "[once]") {
  const TemporaryFolder folder;
  const std::string cache = folder / "cache";
  gridjit_engine_options options = gridjit_default_engine_options();
  options.cache_dir = cache.c_str();
  const std::string target = kIsArm ? "neon" : "sse2";
  options.cpu_target = target.c_str();
  Owned<gridjit_engine_state> state;
  OK(gridjit_engine_create(&options, own_engine.out()));
  evaluated("x");
  OK(gridjit_engine_inspect(own_engine, state.out()));
  CHECK(std::tuple(std::string(state->cpu_target), state->compiled, state->cache_entries,
                   std::string(state->cache_dir)) == std::tuple(target, 1U, 1U, cache));
  CHECK(state->compile_seconds > 0);
  OK(gridjit_engine_clear_cache(own_engine));
  OK(gridjit_engine_inspect(own_engine, state.out()));
  CHECK(state->cache_entries == 0);

  Owned<gridjit_cpu_info> cpu;
  Owned<gridjit_cuda_info> cuda;
  Owned<gridjit_builtins> builtins;
  gridjit_dtype dtype = GRIDJIT_BOOL;
  OK(gridjit_get_cpu_info(cpu.out()));
  OK(gridjit_get_cuda_info(cuda.out()));
  OK(gridjit_get_builtins(builtins.out()));
  OK(gridjit_parse_dtype("complex64", &dtype));
  CHECK(gridjit_version() == gridjit::version());
  CHECK(gridjit_version() == fmt::format("{}.{}.{}", GRIDJIT_VERSION_MAJOR, GRIDJIT_VERSION_MINOR,
                                         GRIDJIT_VERSION_PATCH));
  CHECK(
      std::tuple(state->struct_size, cpu->struct_size, cuda->struct_size, builtins->struct_size) ==
      std::tuple(sizeof(gridjit_engine_state), sizeof(gridjit_cpu_info), sizeof(gridjit_cuda_info),
                 sizeof(gridjit_builtins)));
  CHECK(strings(cpu->targets) == gridjit::cpu_targets());
  CHECK(strings(cuda->compilers) == gridjit::cuda_info().compilers);
  CHECK(strings(builtins->functions[builtins->count - 1].names) ==
        gridjit::functions().back().names);
  CHECK(std::tuple(std::string(gridjit_dtype_name(dtype)), gridjit_dtype_size(dtype)) ==
        std::tuple("complex64", 8U));
}
