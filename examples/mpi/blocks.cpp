// Each MPI rank fills its block of a periodic domain, ghost cells included, and the ranks combine
// an integral. Nothing is sent for the ghost cells: a window wraps round to the right coordinates.
#include <mpi.h>

#include <cmath>
#include <iostream>
#include <numbers>

#include <gridjit/gridjit.hpp>

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  int ranks = 1;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);

  constexpr std::int64_t kRows = 101;
  constexpr std::int64_t kColumns = 64;
  constexpr std::int64_t kGhosts = 2;
  const gridjit::Axis x = gridjit::periodic(0, 2 * std::numbers::pi, kRows);
  const gridjit::Axis y = gridjit::linspace(-3, 3, kColumns);
  const std::int64_t lo = kRows * rank / ranks;
  const std::int64_t hi = kRows * (rank + 1) / ranks;

  const gridjit::Engine engine;
  const std::string field = "exp(sin(x) - y^2)";
  const std::string integral = "integrate(" + field + ")";
  // Ranks share the cores, so each takes one thread.
  const gridjit::Options options{.threads = 1};
  const std::vector<double> block =
      engine.eval(field, {{"x", x.window(lo - kGhosts, hi + kGhosts)}, {"y", y}}, {}, options)
          .to_vector<double>();

  // A window keeps its parent's weights, so the integrals without ghost cells add up.
  double total = engine.eval(integral, {{"x", x.window(lo, hi)}, {"y", y}}, {}, options).item();
  MPI_Allreduce(MPI_IN_PLACE, &total, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);

  // One process on the whole grid gets the same bits, and the same integral to rounding.
  const gridjit::Axes whole{{"x", x}, {"y", y}};
  const std::vector<double> all = engine.eval(field, whole, {}, options).to_vector<double>();
  int wrong =
      std::abs(total / engine.eval(integral, whole, {}, options).item() - 1) < 1e-14 ? 0 : 1;
  for (std::int64_t at = 0; at < std::ssize(block); ++at) {
    const std::int64_t in_all = (at + (lo - kGhosts + kRows) * kColumns) % std::ssize(all);
    if (block[static_cast<std::size_t>(at)] != all[static_cast<std::size_t>(in_all)]) ++wrong;
  }
  MPI_Allreduce(MPI_IN_PLACE, &wrong, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  if (rank == 0)
    std::cout << ranks << " ranks: the integral is " << total << ", and " << wrong
              << " values differ from one process's\n";
  MPI_Finalize();
  return wrong == 0 ? 0 : 1;
}
