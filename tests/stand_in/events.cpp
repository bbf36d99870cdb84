// The stand-in's entry points for events, which are the one way that a stream waits for another.
#include <memory>

#include "state.hpp"

using stand_in::in_context;

namespace stand_in {

/// One recording of an event. What waits for it outlives the event, and later recordings.
struct Mark {
  CUcontext context;
  CUstream stream;
  bool reached = false;
};

}  // namespace stand_in

using stand_in::Mark;

namespace {

void run_until(const std::shared_ptr<Mark>& mark) {
  while (mark != nullptr && !mark->reached) mark->context->run_next(*mark->stream);
}

}  // namespace

struct CUevent_st {
  CUcontext context;
  std::shared_ptr<Mark> mark{};
};

CUresult cuEventCreate(CUevent* event, unsigned /*flags*/) {
  return in_context(__func__, [&](CUctx_st& context) {
    *event = new CUevent_st{&context};
    ++context.events;
    return CUDA_SUCCESS;
  });
}

CUresult cuEventDestroy(CUevent event) {
  return in_context(__func__, [&](CUctx_st&) {
    --event->context->events;
    delete event;
    return CUDA_SUCCESS;
  });
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
  return in_context(__func__, [&](CUctx_st& context) {
    if (context.find(stream) == nullptr || event->context != &context)
      return CUDA_ERROR_INVALID_HANDLE;
    event->mark = std::make_shared<Mark>(Mark{&context, context.find(stream)});
    return context.enqueue(stream, [mark = event->mark] { mark->reached = true; });
  });
}

CUresult cuEventQuery(CUevent event) {
  return in_context(__func__, [&](CUctx_st&) {
    return event->mark == nullptr || event->mark->reached ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
  });
}

CUresult cuEventSynchronize(CUevent event) {
  return in_context(__func__, [&](CUctx_st&) {
    run_until(event->mark);
    return CUDA_SUCCESS;
  });
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned /*flags*/) {
  return in_context(__func__, [&](CUctx_st& context) {
    return context.enqueue(stream, [mark = event->mark] { run_until(mark); });
  });
}
