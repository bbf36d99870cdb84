"""Arrays on a GPU. The stand-in runs a stream only when something waits for it, so with it a
missing wait gives a wrong number."""

import ctypes
import gc
import pickle
import time
import weakref

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import gridjit as gj

pytestmark = pytest.mark.cuda
AXES = {"x": gj.linspace(0, 63, 64)}
X = np.arange(64.0)


class Driver:
    def __init__(self):
        self.library = ctypes.CDLL("libcuda.so.1")
        context = ctypes.c_void_p()
        self.call("cuInit", 0)
        self.call("cuDevicePrimaryCtxRetain", ctypes.byref(context), 0)
        self.call("cuCtxPushCurrent_v2", context)

    def call(self, name, *arguments):
        assert getattr(self.library, name)(*arguments) == 0

    def stream(self):
        handle = ctypes.c_void_p()
        self.call("cuStreamCreate", ctypes.byref(handle), 1)
        return handle.value

    def wait_for(self, stream):
        self.call("cuStreamSynchronize", ctypes.c_void_p(stream))

    def peek(self, array):
        """Without waiting for any but the default stream."""
        values = np.empty(array.shape)
        address = ctypes.c_uint64(array._array.address)
        self.call("cuMemcpyDtoH_v2", values.ctypes, address, ctypes.c_size_t(values.nbytes))
        return values


@pytest.fixture
def driver():
    opened = Driver()
    yield opened
    opened.call("cuCtxSynchronize")
    opened.call("cuCtxPopCurrent_v2", None)


class Foreign:
    """Another library's array, of which gridjit knows only the protocols."""

    def __init__(self, array, stream=None):
        self.array = array
        self.__dlpack__ = array.__dlpack__
        self.__dlpack_device__ = array.__dlpack_device__
        self.__cuda_array_interface__ = {"stream": stream}


def test_a_device_array_describes_itself():
    array = gj.eval("x*y", {"x": range(3), "y": range(2)}, device="cuda", dtype="f4", order="F")
    assert (array.shape, array.strides, array.ndim, array.size) == ((3, 2), (4, 12), 2, 6)
    assert (array.dtype, array.device, array.__dlpack_device__()) == ("f4", "cuda:0", (2, 0))
    interface = array.__cuda_array_interface__
    assert (interface["shape"], interface["typestr"]) == ((3, 2), "<f4")
    assert interface["data"] == (array._array.address, False)
    assert_array_equal(np.from_dlpack(array, device="cpu"), [[0, 0], [0, 1], [0, 2]])
    assert float(gj.eval("sum(u)", inputs={"u": array})) == 3


def test_arrays_move_only_when_asked():
    moved = gj.to_device(X[::-2], "cuda")
    assert gj.to_device(moved, "cuda") is moved
    assert_array_equal(gj.to_device(moved, "cpu"), X[::-2])
    for copy in (pickle.loads(pickle.dumps(moved)), gj.to_device(Foreign(moved), "cuda")):
        assert copy._array.address != moved._array.address
        assert_array_equal(copy, X[::-2])
    with pytest.raises(gj.Error, match="one device"):
        gj.eval("a + b", inputs={"a": moved, "b": X[::2]})
    with pytest.raises(gj.Error, match="arrays are on cpu"):
        gj.eval("a", inputs={"a": X}, device="cuda")


@pytest.mark.parametrize("wrap", [lambda array: array, Foreign])
def test_a_call_waits_for_the_stream_that_makes_its_input(driver, wrap):
    first, second = driver.stream(), driver.stream()
    made = gj.eval("2*x", AXES, device="cuda", stream=first)
    used = gj.eval("u + 1", inputs={"u": wrap(made)}, stream=second)
    driver.wait_for(second)
    assert_array_equal(driver.peek(used), 2 * X + 1)
    made = gj.eval("3*x", AXES, device="cuda", stream=first)
    assert_array_equal(driver.peek(gj.eval("u + 1", inputs={"u": wrap(made)})), 3 * X + 1)


def test_a_consumer_waits_for_the_result(driver):
    ours, theirs = driver.stream(), driver.stream()
    result = gj.eval("2*x", AXES, device="cuda", stream=ours)
    result.__dlpack__(stream=theirs)
    driver.wait_for(theirs)
    assert_array_equal(driver.peek(result), 2 * X)
    gj.eval("3*x", AXES, out=result, stream=ours)
    assert result.__cuda_array_interface__["stream"] is None
    assert_array_equal(driver.peek(result), 3 * X)


def test_the_owner_of_an_out_waits_for_it(driver):
    ours, theirs = driver.stream(), driver.stream()
    out = gj.to_device(X, "cuda")
    gj.eval("2*x", AXES, out=Foreign(out, theirs), stream=ours)
    driver.wait_for(theirs)
    assert_array_equal(driver.peek(out), 2 * X)


def test_a_write_waits_for_the_reads_before_it(driver):
    reader, writer = driver.stream(), driver.stream()
    u = gj.to_device(X, "cuda")
    read = gj.eval("u + 1", inputs={"u": u}, stream=reader)
    gj.eval("2*x", AXES, out=u, stream=writer)
    driver.wait_for(writer)
    assert_array_equal(read, X + 1)


def test_an_input_lives_until_its_work_is_done_and_no_longer(driver):
    class Owned(np.ndarray):
        pass

    class Producer:
        """Its capsule alone holds the memory's owner, which a weak reference can watch."""

        def __init__(self):
            self.owner = np.zeros(64).view(Owned)

        def __dlpack_device__(self):
            return 2, 0

        def __dlpack__(self, **_):
            capsule = self.owner.__dlpack__()
            pointer = ctypes.pythonapi.PyCapsule_GetPointer
            pointer.restype, pointer.argtypes = ctypes.c_void_p, [ctypes.py_object, ctypes.c_char_p]
            # A DLTensor starts with its data, and then the type and the number of its device.
            tensor = (ctypes.c_uint64 * 2).from_address(pointer(capsule, b"dltensor"))
            tensor[:] = memory._array.address, 2
            return capsule

    memory, stream, producer = gj.to_device(X, "cuda"), driver.stream(), Producer()
    watched = weakref.ref(producer.owner)
    result = gj.eval("u + 1", inputs={"u": producer}, stream=stream)
    del producer
    gc.collect()
    assert watched() is not None or result._uses[stream].is_done()
    driver.wait_for(stream)
    for _ in range(6000):
        if watched() is not None:
            time.sleep(0.01)
    assert watched() is None
    assert_array_equal(result, X + 1)


def test_a_capturing_stream_is_refused(driver):
    stream, u = driver.stream(), gj.to_device(X, "cuda")
    queued = gj.eval("2*u", inputs={"u": u}, stream=driver.stream())
    driver.call("cuStreamBeginCapture_v2", ctypes.c_void_p(stream), 0)
    for given in (u, queued, list(X)):
        with pytest.raises(gj.Error, match="capturing a CUDA graph"):
            gj.eval("2*u", inputs={"u": given}, out=u, stream=stream)
    time.sleep(0.02)  # The thread that watches queued work looks in meanwhile.
    driver.call("cuStreamEndCapture", ctypes.c_void_p(stream), ctypes.byref(ctypes.c_void_p()))
    assert_array_equal(u, X)


def test_an_array_that_another_library_took_outlives_its_work_there(driver):
    theirs = driver.stream()
    gj.release_gpu_memory()
    taken = gj.eval("2*x", AXES, device="cuda")
    address = ctypes.c_uint64(taken.__cuda_array_interface__["data"][0])
    driver.call("cuMemsetD32Async", address, 0, ctypes.c_size_t(128), ctypes.c_void_p(theirs))
    del taken
    later = gj.eval("3*x", AXES, device="cuda")
    driver.wait_for(theirs)
    assert_array_equal(later, 3 * X)


@pytest.mark.stand_in
def test_a_warm_call_allocates_nothing_uploads_nothing_and_waits_for_no_other_stream(driver):
    costly = [b"cuMemAlloc", b"cuMemAllocAsync", b"cuMemcpyHtoDAsync", b"cuCtxSynchronize"]

    def counts():
        return [driver.library.stand_in_calls(name) for name in costly]

    def step():
        u = gj.eval("x*y", {"x": X, "y": gj.range(100)}, device="cuda")
        assert float(gj.eval("sum(u)", inputs={"u": u})) == X.sum() * 4950
        assert gj.eval("2*u", inputs={"u": u}, out=u).to_numpy()[1, 1] == 2

    gj.release_gpu_memory()
    cold = counts()
    step()
    warm = counts()
    step()
    assert cold != warm == counts()


@pytest.mark.stand_in
def test_cuda_is_the_current_gpu(driver):
    kernel, context = gj.compile("2*x", AXES, device="cuda"), ctypes.c_void_p()
    first = kernel()
    driver.call("cuDevicePrimaryCtxRetain", ctypes.byref(context), 1)
    driver.call("cuCtxPushCurrent_v2", context)
    made = [
        kernel(),
        gj.to_device(first, "cuda"),
        gj.eval("2*u", inputs={"u": list(X)}, device="cuda"),
    ]
    driver.call("cuCtxPopCurrent_v2", None)
    assert first.device == kernel().device == "cuda:0"
    for array in made:
        assert array.device == "cuda:1"
        assert_array_equal(array, 2 * X)
