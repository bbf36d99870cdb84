#include "files/save.hpp"

#include "failure.hpp"
#include "field.hpp"
#include "files/npy.hpp"

namespace gridjit::console {

void save(const Engine& engine, const Job& job, const std::string& path) {
  if (!path.ends_with(".npy")) refuse("the output {} must end in .npy", in_quotes(path));
  if (outline(engine, job).size() > 1) refuse("a .npy file holds one result");
  OutputFile file(path);
  write_npy(compute(engine, job).front().array, file);
  file.commit();
}

}  // namespace gridjit::console
