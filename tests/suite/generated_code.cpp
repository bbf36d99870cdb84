// What NVRTC and LLVM make of the generated code. None of it needs the hardware.
#include <regex>
#include <set>
#include <sstream>

#include "tests/support/suite.hpp"

using namespace gridjit;
using namespace support;

namespace {

Axes cube(std::size_t rank) { return counting_axes(Shape(rank, 16)); }

/// The number that stands just before `label`.
int figure(const std::string& report, const std::string& label) {
  const std::size_t at = report.find(" " + label);
  REQUIRE(at != std::string::npos);
  return std::stoi(report.substr(report.rfind(' ', at - 1)));
}

void check_kernel(const char* formula, const Axes& axes, const Options& options, const char* arch) {
  CAPTURE(formula, axes.size(), options.precision == Precision::Single, arch);
  const std::string ptx = engine().show(Listing::Ptx, formula, axes, {}, options, arch);
  CHECK_THAT(ptx, Contains(std::string(".target ") + arch));
  const std::string wide =
      options.precision == Precision::Single ? "st.global.v4." : "st.global.v2.";
  CHECK(ptx.find(wide) != std::string::npos);
  for (const char* division : {"div.u", "div.s", "rem.u", "rem.s"}) {
    CHECK(ptx.find(division) == std::string::npos);
  }
  const std::string report = engine().show(Listing::Resources, formula, axes, {}, options, arch);
  CAPTURE(report);
  CHECK(figure(report, "registers") <= 64);
  CHECK(figure(report, "bytes spill stores") == 0);
  CHECK(figure(report, "bytes stack frame") <= 40);
}

}  // namespace

TEST_CASE("GPU kernels store 16 bytes at a time, divide no index and spill nothing", "[once]") {
  const Options options{.precision = GENERATE(Precision::Double, Precision::Single)};
  for (const std::size_t rank : {1U, 2U, 3U, 5U, 8U}) {
    check_kernel("exp(-sum(coords^2))", cube(rank), options, "sm_90");
  }
  check_kernel("r = sqrt(x0*x0 + x1*x1 + x2*x2); sin(8*r)/(1+r)", cube(3), options, "sm_90");
  check_kernel("coords", cube(3), options, "sm_90");
  check_kernel("coords", cube(3), {.components = Components::Last, .precision = options.precision},
               "sm_90");
  for (const char* arch : {"sm_75", "sm_90", "sm_120"}) {
    check_kernel("sin(x0)*cos(x1)*cos(x2)", cube(3), options, arch);
  }
}

TEST_CASE("GPU kernels that read arrays or reduce spill nothing", "[once]") {
  const Inputs inputs{{"u", Array::empty({64, 64, 64})}};
  for (const char* formula :
       {"v[i,j,k] = u[i-1,j,k] + u[i+1,j,k] + u[i,wrap(j+1),k] + u[i,j,k-1] - 4*u[i,j,k]",
        "v[i,k] = sum(exp(u[i,j,k]) for j)", "argmin(u)"}) {
    for (const char* arch : {"sm_75", "sm_90", "sm_120"}) {
      const std::string report = engine().show(Listing::Resources, formula, {}, inputs, {}, arch);
      CAPTURE(formula, arch, report);
      CHECK(figure(report, "bytes spill stores") == 0);
      CHECK(figure(report, "bytes stack frame") == 0);
    }
  }
}

TEST_CASE("a GPU's batched commutator takes at most 96 registers, and moves whole elements",
          "[once]") {
  const char* formula =
      "s = sum(u[n,j,k]*xi[j,m,k] - xi[n,j,k]*u[j,m,k] for j)\n"
      "du[n,m,k] = -1im*G1*(W[n,k] - W[m,k])*u[n,m,k]\n"
      "du[n,m,k] += 1im*G2*E*(s + (ueq[n,n,k] - ueq[m,m,k])*xi[n,m,k])\n"
      "du[n,m,k] -= gamma[n,m]*u[n,m,k]";
  const std::int64_t bands = GENERATE(2, 4, 8);
  const Order order = GENERATE(Order::C, Order::F);
  Inputs inputs{{"W", Array::empty({bands, 5000}, DType::Float64, order)},
                {"gamma", Array::empty({bands, bands}, DType::Float64, order)},
                {"G1", 0.3},
                {"G2", 0.7},
                {"E", 1.1}};
  for (const char* name : {"u", "xi", "ueq"})
    inputs.emplace_back(name, Array::empty({bands, bands, 5000}, DType::Complex128, order));
  const auto show = [&](Listing listing) {
    return engine().show(listing, formula, {}, inputs, {.order = order}, "sm_90");
  };
  const std::string report = show(Listing::Resources);
  CAPTURE(bands, order, report);
  CHECK(figure(report, "registers") <= 96);
  CHECK(figure(report, "bytes spill stores") == 0);
  CHECK_THAT(show(Listing::Ptx), Contains("ld.global.v2.f64") && !Contains("st.global.f64"));
}

TEST_CASE("a GPU reads 16 bytes of a contiguous array at a time", "[once]") {
  const auto [dtype, wide] =
      GENERATE(table<DType, const char*>({{DType::Float64, "ld.global.v2.f64"},
                                          {DType::Float32, "ld.global.v4.f32"},
                                          {DType::Complex64, "ld.global.v4.f32"},
                                          {DType::Complex128, "ld.global.v2.f64"}}));
  const Inputs inputs{{"u", Array::empty({4000}, dtype)}};
  CHECK_THAT(engine().show(Listing::Ptx, "u + u", {}, inputs, {}, "sm_90"), Contains(wide));
}

TEST_CASE("a GPU's matrix product fuses in double, and two of its blocks fit the registers",
          "[once]") {
  const DType dtype = GENERATE(DType::Float64, DType::Float32);
  const Inputs inputs{{"u", Array::empty({300, 300}, dtype)}};
  const auto show = [&](Listing listing) {
    return engine().show(listing, "c[i,j] = sum(u[i,k]*u[k,j] for k)", {}, inputs, {}, "sm_90");
  };
  const std::string report = show(Listing::Resources);
  CAPTURE(dtype, report);
  CHECK(figure(report, "registers") <= 128);
  CHECK(figure(report, "bytes spill stores") == 0);
  CHECK_THAT(show(Listing::Ptx), Contains("fma.rn.f64") && Contains("ld.shared.f64") &&
                                     !Contains("mul.rn.f") && !Contains("ld.shared.f32"));
}

TEST_CASE("a GPU's threads combine their totals by shuffles and one barrier", "[once]") {
  const Inputs inputs{{"u", Array::empty({100000})}};
  const std::string ptx = engine().show(Listing::Ptx, "sum(u)", {}, inputs, {}, "sm_90");
  CHECK_THAT(ptx, Contains("shfl.sync.down") && Contains("bar.sync"));
  CHECK(ptx.find("bar.sync") == ptx.rfind("bar.sync"));
}

TEST_CASE("a GPU's single coordinates leave double arithmetic to a rare call", "[once]") {
  const std::string ptx = engine().show(Listing::Ptx, "exp(-x0*x0)", cube(1), {},
                                        {.precision = Precision::Single}, "sm_89");
  const std::string kernel = ptx.substr(ptx.find(".entry"));
  CHECK_THAT(ptx, Contains("mul.rn.f64"));
  CHECK_THAT(kernel, !Contains("add.rn.f64") && !Contains("mul.rn.f64") && !Contains("cvt.rn.f64"));
}

TEST_CASE("a GPU's sum of singles leaves compensation out of the loop over terms", "[once]") {
  const Inputs inputs{{"u", Array::empty({100000}, DType::Float32)}};
  const std::string ptx = engine().show(Listing::Ptx, "sum(u)", {}, inputs, {}, "sm_89");
  const auto up_to_branch = [&](const char* instruction) {
    const std::size_t from = ptx.find(instruction);
    REQUIRE(from != std::string::npos);
    return ptx.substr(from, ptx.find(" bra ", from) - from);
  };
  CHECK_THAT(up_to_branch("ld.global.f32"), !Contains("f64"));
  const std::string term = up_to_branch("cvt.f64.f32");
  CHECK_THAT(term, Contains("cvt.f64.f32") && Contains("add.rn.f64") && !Contains("sub.rn.f64"));
  CHECK(term.find("add.rn.f64") == term.rfind("add.rn.f64"));
}

TEST_CASE("GPU arithmetic is neither fused nor flushed", "[once]") {
  const Options single{.precision = Precision::Single};
  const std::string ptx =
      engine().show(Listing::Ptx, "x0*x1 + x0/x1", cube(2), {}, single, "sm_90");
  CHECK_THAT(ptx, Contains("mul.rn.f32") && Contains("div.rn.f32") && !Contains("fma.") &&
                      !Contains(".ftz"));
}

TEST_CASE("every function compiles for every CPU target, and calls no inexact one of the C library",
          "[once]") {
  const std::string formula = fmt::format("{}", fmt::join(calls_of_functions("x0*x1", "x0"), "; "));
  const Options options{.precision = GENERATE(Precision::Double, Precision::Single)};
  using Targets = std::vector<std::pair<const char*, const char*>>;
  const auto [target, registers] =
      GENERATE(from_range(kIsArm ? Targets{{"neon", ".16b"}}
                                 : Targets{{"avx512", "zmm"}, {"avx2", "ymm"}, {"sse2", "xmm"}}));
  const std::string assembly =
      engine().show(Listing::Assembly, formula, cube(2), {}, options, target);
  CHECK(assembly.find(registers) != std::string::npos);
  const std::set<std::string> exact{"floor",
                                    "ceil",
                                    "trunc",
                                    "rint",
                                    "round",
                                    "floorf",
                                    "ceilf",
                                    "truncf",
                                    "rintf",
                                    "roundf",
                                    "gridjit_may_go_on",
                                    "gridjit_call_rare"};
  const std::string mark = kIsArm ? "\tbl\t" : "@PLT";
  for (auto at = assembly.find(mark); at != std::string::npos; at = assembly.find(mark, at + 1)) {
    const std::size_t end = kIsArm ? assembly.find('\n', at) : at;
    const std::size_t begin = assembly.find_last_of(" \t", end) + 1;
    const std::string symbol = assembly.substr(begin, end - begin);
    CAPTURE(symbol);
    CHECK((exact.contains(symbol) || symbol.starts_with("mem") ||
           assembly.find("\n" + symbol + ":") != std::string::npos));
  }
}

TEST_CASE("precise CUDA source calls no inexact function of CUDA's", "[once]") {
  const Options options{.precision = GENERATE(Precision::Double, Precision::Single)};
  std::string formula = "randn() + abs(complex(x0, x1)^x0)";
  for (const std::string& call : calls_of_every_function({"x0", "x1", "x0*x1", "x0 + x1"}))
    formula += "; abs(" + call + ")";
  const std::string source = engine().show(Listing::Cuda, formula, cube(2), {}, options, "sm_90");
  const std::regex call(R"(([A-Za-z_]\w*)\()");
  const std::regex exact(
      R"((fabs|copysign|floor|ceil|trunc|rint|round)f?|__([df](add|sub|mul|div|sqrt)|fmaf?)_rn|)"
      R"(__\w+_as_\w+|__umulhi|__builtin_expect|__launch_bounds__|__syncthreads|min|sizeof|alignas|static_assert|gridjit_\w+)");
  std::set<std::string> defined;
  std::set<std::string> called;
  std::istringstream lines(source);
  for (std::string line; std::getline(lines, line);) {
    bool defines = line.find("__device__") != std::string::npos;
    // A table's line is long, and calls nothing.
    if (line.find("[] = {") != std::string::npos) continue;
    for (std::sregex_iterator found(line.begin(), line.end(), call), end; found != end; ++found)
      (std::exchange(defines, false) ? defined : called).insert(found->str(1));
  }
  CHECK(called.contains("__fma_rn"));
  for (const std::string& name : called) {
    CAPTURE(name);
    CHECK((defined.contains(name) || std::regex_match(name, exact)));
  }
}

TEST_CASE("the plan hoists each call to the axes that it depends on", "[once]") {
  const std::string plan = engine().show(Listing::Plan, "sin(x0)*cos(x1)*cos(x2)", cube(3));
  CHECK_THAT(plan, Contains("per (x0): 1 operation (1 sin)") &&
                       Contains("per (x0, x1, x2): 1 operation,") &&
                       Contains("per point: 2 operations\n"));
}
