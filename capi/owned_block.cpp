#include "capi/owned_block.hpp"

#include <cstddef>

namespace gridjit::capi {

/// It lies just before the object.
struct alignas(std::max_align_t) OwnedBlock::Header {
  const std::type_info* type;
  void (*destroy)(void*);
  std::vector<std::shared_ptr<void>> kept;
};

void* OwnedBlock::allocate(std::size_t bytes, const std::type_info& type, void (*destroy)(void*)) {
  return new (::operator new(sizeof(Header) + bytes)) Header{&type, destroy, std::move(kept_)} + 1;
}

char* OwnedBlock::hand_out_text(std::string_view value) {
  auto* copy = static_cast<char*>(allocate(value.size() + 1, typeid(char), [](void*) {}));
  copy[value.copy(copy, value.size())] = '\0';
  return copy;
}

const std::type_info& OwnedBlock::type_of(const void* object) {
  return *(static_cast<const Header*>(object) - 1)->type;
}

void OwnedBlock::release(const void* object) {
  Header* header = static_cast<Header*>(const_cast<void*>(object)) - 1;
  header->destroy(header + 1);
  header->~Header();
  ::operator delete(header);
}

}  // namespace gridjit::capi

void gridjit_free(const void* object) {
  if (object != nullptr) gridjit::capi::OwnedBlock::release(object);
}
