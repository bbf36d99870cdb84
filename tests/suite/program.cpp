// The gridjit program, as a shell would run it.
#include <sys/resource.h>

#include <cstring>

#include "tests/support/process.hpp"
#include "tests/support/suite.hpp"

using namespace support;
using Words = std::vector<std::string>;

namespace {

std::string printed(const Words& arguments) {
  const Outcome outcome = run_gridjit(arguments);
  CHECK(outcome.err.empty());
  CHECK(outcome.status == 0);
  return outcome.out;
}

}  // namespace

TEST_CASE("eval prints scalars exactly, and a summary of arrays") {
  CHECK(printed({"eval", "-a^2", "a=3"}) == "-9\n");
  CHECK(printed({"eval", "a + b", "a=0.1", "b=2a"}) == "0.30000000000000004\n");
  CHECK_THAT(printed({"eval", "x*y", "x,y=0..2:3"}),
             Contains("float64 array of shape (3, 3) on " + backend().device.name().substr(0, 3)) &&
                 Contains("min 0, max 4, mean 1"));
  CHECK_THAT(printed({"eval", "x + i", "x=cells(0,1,2)", "i=range(9).window(4,5)"}),
             Contains("[[4.25],\n [4.75]]"));
}

TEST_CASE("eval draws the numbers of its seed") {
  const auto drawn = [](const char* seed) {
    return printed({"eval", "rand()", "x=0..1:4", "--seed", seed});
  };
  CHECK(drawn("0") == drawn("0"));
  CHECK(printed({"eval", "rand()"}) != printed({"eval", "rand()"}));
  CHECK(drawn("18446744073709551615") != drawn("18446744073709551614"));
}

TEST_CASE("eval writes a .npy file, which reads back as an axis") {
  const TemporaryFolder folder;
  write_file(folder / "f.gj", "s = 10*x\ns + y\n");
  printed({"eval", "-f", folder / "f.gj", "x,y=0..3:4", "--region", "1:-1,2:", "--dtype", "float32",
           "--order", "F", "-o", folder / "a.npy"});
  const std::string file = read_file(folder / "a.npy");
  REQUIRE(file.size() == 128 + 16);
  CHECK(file.substr(0, 10) == std::string("\x93NUMPY\1\0\x76\0", 10));
  CHECK_THAT(file, Contains("{'descr': '<f4', 'fortran_order': True, 'shape': (2, 2, ), }"));
  std::vector<float> data(4);
  std::memcpy(data.data(), &file[128], 16);
  CHECK(data == std::vector<float>{12, 22, 13, 23});

  printed({"eval", "x^2", "x=1..3:3", "-o", folder / "x.npy"});
  CHECK_THAT(printed({"eval", "x + 1", "x=axis(@" + folder / "x.npy" + ")"}),
             Contains("[2, 5, 10]"));
}

TEST_CASE("eval reads .npy files of every version, order and byte order") {
  const int version = GENERATE(1, 2, 3);
  const auto [type, data] = GENERATE(table<std::string, std::string>(
      {{"<i2", std::string("\1\0\2\0\3\0\4\0", 8)},
       {">i2", std::string("\0\1\0\2\0\3\0\4", 8)},
       {">c8", std::string(
                   "\x3f\x80\0\0\0\0\0\0\x40\0\0\0\0\0\0\0\x40\x40\0\0\0\0\0\0\x40\x80\0\0\0\0\0\0",
                   32)}}));
  const bool is_fortran = version == 2;
  const std::string dict = fmt::format("{{'descr': '{}', 'fortran_order': {}, 'shape': (2, 2)}}\n",
                                       type, is_fortran ? "True" : "False");
  const TemporaryFolder folder;
  write_file(folder / "u.npy", fmt::format("\x93NUMPY{:c}{:c}{:c}{}{}{}", version, 0, dict.size(),
                                           std::string(version == 1 ? 1 : 3, '\0'), dict, data));
  CHECK(printed({"eval", "real(u[0,:])", "u=@" + folder / "u.npy"}) ==
        (is_fortran ? "[1, 3]\n" : "[1, 2]\n"));
}

TEST_CASE("eval starts from --out, and writes or prints each result") {
  const TemporaryFolder folder;
  printed({"eval", "x", "x=1..3:3", "-o", folder / "x.npy"});
  const std::string before = read_file(folder / "x.npy");
  CHECK(printed({"eval", "v[0] = c; v[i] += w[i]; s = sum(v)*1im", "c=7", "w=[1,2,3]", "--out",
                 "v=@" + folder / "x.npy", "--results", "v,s", "-o", "v=" + folder / "v.npy"}) ==
        "s = 0+18i\n");
  CHECK(printed({"eval", "v", "v=@" + folder / "v.npy"}) == "[8, 4, 6]\n");
  CHECK(read_file(folder / "x.npy") == before);
  CHECK_THAT(run_gridjit({"eval", "a = 1; b = 2", "--results", "a,b", "-o", folder / "y.npy"}).err,
             Contains("-o a=file.npy"));
}

TEST_CASE("a wrong call or a failed job names its cause and keeps the old file", "[once]") {
  const auto [arguments, status, cause] = GENERATE(table<Words, int, const char*>({
      {{"sin(x", "x=0..1:4"}, 2, "never closed"},
      {{"x", "x=0:0.1:1"}, 2, "MATLAB"},
      {{"x", "x=0..1"}, 2, "a..b:n"},
      {{"x", "x=0..1:2.5"}, 2, "whole number"},
      {{"x", "x=axis(@absent.npy)"}, 1, "absent.npy"},
      {{"x", "x=0..1:4", "--dtype", "half"}, 2, "unknown dtype"},
      {{"rand()", "x=0..1:4", "--seed", "-1"}, 2, "a seed is a whole number"},
      {{"x", "x=0..1:4", "--regoin", "1:"}, 2, "unknown option"},
      {{"x", "x=0..1:4", "--device", "cuda:77"}, 1, "CUDA|cuda:77"},
      {{"x", "x,y,z=0..1:100000"}, 1, "needs 8 PB, but the disk has"},
  }));
  CAPTURE(arguments);
  const TemporaryFolder folder;
  write_file(folder / "old.npy", "old");
  Words all{"eval", "-o", folder / "old.npy"};
  all.insert(all.end(), arguments.begin(), arguments.end());
  const Outcome outcome = run_gridjit(all);
  CHECK(outcome.status == status);
  CHECK_THAT(outcome.err, Catch::Matches(std::string("gridjit: [^]*(") + cause + ")[^]*"));
  CHECK(read_file(folder / "old.npy") == "old");
  CHECK(count_files(folder.path()) == 1);
}

TEST_CASE("a result that is not saved must fit in memory", "[once]") {
  const Outcome outcome = run_gridjit({"eval", "x", "x,y,z=0..1:100000"});
  CHECK(outcome.status == 1);
  CHECK_THAT(outcome.err, Contains("memory"));
}

TEST_CASE("a write that fails halfway keeps the old file", "[once]") {
  const TemporaryFolder folder;
  write_file(folder / "old.npy", "old");
  rlimit before{};
  ::getrlimit(RLIMIT_FSIZE, &before);
  const rlimit small{100000, before.rlim_max};
  ::setrlimit(RLIMIT_FSIZE, &small);
  const Outcome outcome = run_gridjit({"eval", "x", "x=0..1:100000", "-o", folder / "old.npy"});
  ::setrlimit(RLIMIT_FSIZE, &before);
  CHECK(outcome.status == 1);
  CHECK_THAT(outcome.err, Contains("cannot write"));
  CHECK(read_file(folder / "old.npy") == "old");
  CHECK(count_files(folder.path()) == 1);
}

TEST_CASE("without a GPU, cuda is an error and auto is the CPU", "[once]") {
  const Words hidden{"CUDA_VISIBLE_DEVICES=", "GRIDJIT_DEVICE="};
  const Outcome asked = run_gridjit({"eval", "x", "x=0..1:4", "--device", "cuda"}, hidden);
  CHECK(asked.status == 1);
  CHECK_THAT(asked.err, Contains("CUDA is not usable: "));
  CHECK_THAT(run_gridjit({"eval", "x", "x=0..1:4"}, hidden).out, Contains("on cpu"));
  CHECK_THAT(run_gridjit({"info"}, hidden).out, Contains("not usable: "));
}

TEST_CASE("show lists each stage of the compiler", "[once]") {
  const auto [listing, mark] = GENERATE(table<const char*, const char*>({{"ir", "= exp("},
                                                                         {"plan", "1 exp"},
                                                                         {"cuda", "__global__"},
                                                                         {"ptx", ".entry"},
                                                                         {"llvm", "define void"},
                                                                         {"asm", "stage0:"}}));
  CHECK_THAT(printed({"show", listing, "exp(-x*x)", "x=0..1:64"}), Contains(mark));
}

TEST_CASE("cache clear removes kernels and nothing else", "[once]") {
  const TemporaryFolder folder;
  const Words here{"GRIDJIT_CACHE_DIR=" + folder.path().string()};
  write_file(folder / "notes.txt", "mine");
  run_gridjit({"eval", "x*x", "x=0..1:4"}, here);
  CHECK_THAT(run_gridjit({"cache"}, here).out, Contains("kernels: 1"));
  CHECK_THAT(run_gridjit({"cache", "clear"}, here).out, Contains("kernels: 0"));
  CHECK(read_file(folder / "notes.txt") == "mine");
}
