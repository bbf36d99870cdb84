#include "capi/handles.hpp"

using namespace gridjit;
using namespace gridjit::capi;

gridjit_status gridjit_event_create(const char* device, void* stream, gridjit_event** event) {
  return create(event, [&](OwnedBlock&) { return Event(text_of(device, "the device"), stream); });
}

gridjit_status gridjit_event_is_done(const gridjit_event* event, int* is_done) {
  return guarded([&] { given(is_done, "is_done") = opened(event).event.is_done() ? 1 : 0; });
}

gridjit_status gridjit_event_wait(const gridjit_event* event) {
  return guarded([&] { opened(event).event.wait(); });
}

gridjit_status gridjit_event_precede(const gridjit_event* event, void* stream) {
  return guarded([&] { opened(event).event.precede(stream); });
}
