// What crosses into C: the blocks that a host frees, and each thread's latest failure.
#include "capi/boundary.hpp"

#include <cstddef>
#include <optional>

#include "runtime/per_thread.hpp"

namespace gridjit::capi {
namespace {

constexpr gridjit_status status_of(ErrorKind kind) {
  return static_cast<gridjit_status>(GRIDJIT_ERROR_SYNTAX + static_cast<int>(kind));
}
static_assert(status_of(ErrorKind::Cancelled) == GRIDJIT_ERROR_CANCELLED);

/// It keeps the exception, and points into that, so recording a failure allocates nothing.
struct Failure {
  std::exception_ptr thrown{};
  const char* message = "";
  const char* cause = "";
  ErrorCode code = ErrorCode::Other;
  const char* subject = "";
  std::optional<gridjit_span> span{};
};

Failure& latest() { return runtime::of_this_thread<Failure>(); }

gridjit_status record(gridjit_status status, const char* message) {
  latest() = {std::current_exception(), message, message};
  return status;
}

}  // namespace

gridjit_status record_failure() noexcept {
  try {
    throw;
  } catch (const Error& error) {
    // NOLINTBEGIN(bugprone-suspicious-stringview-data-usage): they view C strings.
    latest() = {std::current_exception(), error.what(), error.cause().data(), error.code(),
                error.subject().data()};
    // NOLINTEND(bugprone-suspicious-stringview-data-usage)
    if (const std::optional<SourceSpan>& at = error.span())
      latest().span = {at->offset, at->length, at->line, at->column};
    return status_of(error.kind());
  } catch (const std::bad_alloc&) {
    return record(GRIDJIT_ERROR_MEMORY, "the host is out of memory");
  } catch (const std::exception& error) {
    return record(GRIDJIT_ERROR_OTHER, error.what());
  } catch (...) {
    return record(GRIDJIT_ERROR_OTHER, "a callback threw something that is no std::exception");
  }
}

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

using gridjit::capi::latest;

const char* gridjit_error_message() { return latest().message; }
const char* gridjit_error_cause() { return latest().cause; }
const char* gridjit_error_code() { return gridjit::error_code_name(latest().code); }
const char* gridjit_error_subject() { return latest().subject; }
const gridjit_span* gridjit_error_span() {
  const std::optional<gridjit_span>& span = latest().span;
  return span ? &*span : nullptr;
}
