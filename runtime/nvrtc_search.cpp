#include "runtime/nvrtc.hpp"

#include <glob.h>

#include <array>
#include <mutex>
#include <sstream>

#include "runtime/environment.hpp"

namespace gridjit::runtime {
namespace {

constexpr std::array kFiles{"libnvrtc.so.13", "libnvrtc.so.12"};

std::mutex added_mutex;
std::vector<std::string> added_folders;

std::string escaped(const std::string& path) {
  std::string pattern;
  for (const char c : path) {
    if (c == '*' || c == '?' || c == '[' || c == '\\') pattern += '\\';
    pattern += c;
  }
  return pattern;
}

void add_matches(std::vector<std::string>& found, const std::string& folder_pattern) {
  for (const char* file : kFiles) {
    glob_t matches{};
    if (::glob((folder_pattern + "/" + file).c_str(), 0, nullptr, &matches) == 0) {
      found.insert(found.end(), matches.gl_pathv, matches.gl_pathv + matches.gl_pathc);
    }
    ::globfree(&matches);
  }
}

constexpr const char* kWheels = "/lib/python3*/*-packages/nvidia/cu*/lib";

void add_prefix(std::vector<std::string>& found, const std::string& prefix_pattern) {
  for (const char* folder : {"/lib64", "/lib", kWheels})
    add_matches(found, prefix_pattern + folder);
}

/// A container's Python is often on the path with no variable that names its environment.
void add_wheels_of_path(std::vector<std::string>& found) {
  std::istringstream path(environment("PATH"));
  for (std::string folder; std::getline(path, folder, ':');) {
    if (folder.starts_with('/')) add_matches(found, escaped(folder) + "/.." + kWheels);
  }
}

}  // namespace

void add_nvrtc_folder(const std::string& folder) {
  const std::lock_guard lock(added_mutex);
  added_folders.push_back(folder);
}

std::vector<std::string> nvrtc_candidates() {
  if (std::string chosen = environment("GRIDJIT_NVRTC"); !chosen.empty()) return {chosen};
  std::vector<std::string> found;
  const std::lock_guard lock(added_mutex);
  for (const std::string& folder : added_folders) add_matches(found, escaped(folder));
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX", "VIRTUAL_ENV"}) {
    if (const std::string prefix = environment(variable); !prefix.empty()) {
      add_prefix(found, escaped(prefix));
    }
  }
  found.insert(found.end(), kFiles.begin(), kFiles.end());
  add_wheels_of_path(found);
  for (const char* prefix : {"/usr/local/cuda*", "/opt/cuda", "/usr/local"})
    add_prefix(found, prefix);
  if (const std::string home = environment("HOME"); !home.empty()) {
    add_prefix(found, escaped(home) + "/.local");
  }
  return found;
}

}  // namespace gridjit::runtime
