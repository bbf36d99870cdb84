// Python objects that the library keeps, as it does a callback.
#pragma once

#include <memory>

#include "binding.hpp"

namespace gridjit::python {

/// Any thread may copy and drop this reference. Dropping it never waits for the GIL, since a cache
/// may do so under a lock that the GIL's holder wants.
inline std::shared_ptr<PyObject> hold(nb::handle object) {
  const auto drop = [](PyObject* held) {
    if (!nb::is_alive()) return;
    const auto release = [](void* pending) {
      Py_DECREF(static_cast<PyObject*>(pending));
      return 0;
    };
    if (PyGILState_Check() != 0) {
      release(held);
    } else {
      // If Python's queue is full, the object just lives on.
      Py_AddPendingCall(release, held);
    }
  };
  return {object.inc_ref().ptr(), drop};
}

}  // namespace gridjit::python
