#include "files/paths.hpp"

#include <pwd.h>
#include <strings.h>
#include <unistd.h>

#include <cstdlib>

namespace gridjit::console {

std::string with_home(std::string_view path) {
  if (!path.starts_with('~')) return std::string(path);
  const std::string user(path.substr(1, path.find('/') - 1));
  const char* home = user.empty() ? std::getenv("HOME") : nullptr;
  if (home == nullptr) {
    const passwd* account = user.empty() ? ::getpwuid(::getuid()) : ::getpwnam(user.c_str());
    if (account == nullptr) return std::string(path);
    home = account->pw_dir;
  }
  return home + std::string(path.substr(1 + user.size()));
}

std::filesystem::path place_of(std::string_view path) {
  return std::filesystem::weakly_canonical(std::filesystem::absolute(with_home(path)));
}

bool has_extension(const std::string& path, const char* extension) {
  return ::strcasecmp(std::filesystem::path(path).extension().c_str(), extension) == 0;
}

}  // namespace gridjit::console
