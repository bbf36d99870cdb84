#include "capi/parcel.hpp"

#include <cstddef>

namespace gridjit::capi {

/// It lies just before the object.
struct alignas(std::max_align_t) Parcel::Label {
  const std::type_info* type;
  void (*destroy)(void*);
  std::vector<std::shared_ptr<void>> kept;
};

void* Parcel::allocate(std::size_t bytes, const std::type_info& type, void (*destroy)(void*)) {
  return new (::operator new(sizeof(Label) + bytes)) Label{&type, destroy, std::move(kept_)} + 1;
}

char* Parcel::ship_text(std::string_view value) {
  auto* copy = static_cast<char*>(allocate(value.size() + 1, typeid(char), [](void*) {}));
  copy[value.copy(copy, value.size())] = '\0';
  return copy;
}

const std::type_info& Parcel::type_of(const void* object) {
  return *(static_cast<const Label*>(object) - 1)->type;
}

void Parcel::release(const void* object) {
  Label* label = static_cast<Label*>(const_cast<void*>(object)) - 1;
  label->destroy(label + 1);
  label->~Label();
  ::operator delete(label);
}

}  // namespace gridjit::capi

void gridjit_free(const void* object) {
  if (object != nullptr) gridjit::capi::Parcel::release(object);
}
