"""A stand-in for a CUDA device, so that the trackers' GPU branches run on any machine.

Its tensors are CPU tensors whose storage is marked. They say that they are on the device, and keep CUDA's rules:

- An operation may not mix them with the host's tensors, other than scalars.
- While a graph is captured, nothing may cross to or from the host, and no shape may depend on a value.
- Capturing changes no tensor. A replay repeats the operations on the same storage, and runs none of the Python.
- Memory is counted, and can run out.

It has no streams, and says nothing of speed or of CUDA's own kernels.
"""

import gc
import math
import weakref
from contextlib import ExitStack, contextmanager, nullcontext
from pathlib import Path
from unittest.mock import Mock, patch

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

from otbrun.running import worker

aten = torch.ops.aten
# A GPU adds up float16 products in float32. On many CPUs that is also a hundred times faster.
_SUMMED_IN_FLOAT32 = {aten.conv2d, aten.conv_transpose2d, aten.linear, aten.matmul, aten.scaled_dot_product_attention}
_ABOUT_TYPES = {aten._has_compatible_shallow_copy_type.default}  # which Module.to asks of the old and the new


def on_gpu(tensor):
    return hasattr(tensor.untyped_storage(), "is_on_gpu")


def tensors_in(*values):
    return [leaf for leaf in tree_leaves(values) if isinstance(leaf, Tensor)]


def compute(function, args, kwargs):
    if function.overloadpacket in _SUMMED_IN_FLOAT32 and args[0].dtype == torch.float16:
        assert all(each.dtype == torch.float16 for each in tensors_in(args)), f"{function} mixes precisions"
        return function(*tree_map_only(Tensor, Tensor.float, args), **kwargs).half()
    return function(*args, **kwargs)


class Graph:
    def __init__(self, gpu):
        self.gpu, self.calls, self.overwritten = gpu, [], []
        self.memory_pool = object()

    def pool(self):
        return self.memory_pool

    def record(self, function, args, kwargs):
        try:  # Meta tensors have shapes but no values, which is all that the host knows during a capture.
            shapes, named_shapes = tree_map_only(Tensor, lambda tensor: tensor.to("meta"), (args, kwargs))
            function(*shapes, **named_shapes | ({"device": "meta"} if "device" in kwargs else {}))
        except RuntimeError:
            raise RuntimeError(f"{function} needs a tensor's values during capture") from None
        if function._schema.is_mutable:
            self.overwritten.append((args[0], args[0].clone()))
        self.calls.append((function, args, kwargs, result := compute(function, args, kwargs)))
        return result

    def undo(self):
        for tensor, before in reversed(self.overwritten):
            tensor.copy_(before)

    def replay(self):
        with torch._C.DisableTorchFunction(), torch._C._DisableTorchDispatch():
            self.run()
        self.gpu.note("replay")

    def run(self):
        for function, args, kwargs, result in self.calls:
            for old, new in zip(tensors_in(result), tensors_in(compute(function, args, kwargs)), strict=True):
                if old.data_ptr() != new.data_ptr():
                    old.copy_(new)


class FakeCuda:
    def __init__(self, device="cuda:0", log=None, fills_up_after=math.inf, graph_class=Graph):
        """After `fills_up_after` replays, another program takes all the memory that is free just then."""
        self.device, self.events, self.graph_class = torch.device(device), [], graph_class
        self.used, self.capturing = 0, None
        self.capture_arguments = []
        """The memory pool and the stream of each capture."""
        self._log, self._fills_up_after, self._limit = log, fills_up_after, math.inf

    def note(self, event):
        self.events.append(event)
        if self._log:
            Path(self._log).write_text("\n".join(self.events))
        if event == "replay" and self.events.count(event) == self._fills_up_after:
            self._limit = self.used

    def place(self, tensor):
        if not on_gpu(tensor):
            storage = tensor.untyped_storage()
            if self.used + storage.nbytes() > self._limit:
                self.note("out of memory")
                raise torch.OutOfMemoryError("CUDA out of memory")
            storage.is_on_gpu = True
            self.used += storage.nbytes()
            weakref.finalize(storage, self._free, storage.nbytes())
        return tensor

    def _free(self, size):
        self.used -= size

    def cross_to_or_from_host(self, what):
        if self.capturing:
            raise RuntimeError(f"{what} crosses between host and GPU during capture")

    @contextmanager
    def _capture(self, graph, pool=None, stream=None, **_):
        graph.memory_pool = pool or graph.memory_pool
        self.capture_arguments.append((graph.memory_pool, stream))
        self.capturing = graph
        try:
            yield
        finally:
            self.capturing = None
            with torch._C._DisableTorchDispatch():
                graph.undo()
        self.note("capture")

    @contextmanager
    def installed(self):
        graphs = {"CUDAGraph": lambda: self.graph_class(self), "graph": self._capture}
        streams = {"Stream": lambda _device: Mock(), "current_stream": Mock, "synchronize": Mock}
        contexts = {"stream": nullcontext, "device": nullcontext}
        with patch.multiple(torch.cuda, **graphs, **streams, **contexts), _Placement(self), _Operations(self):
            yield self


class _Placement(TorchFunctionMode):
    """Answers where a tensor is, and makes or moves it there, before torch would look for a driver."""

    def __init__(self, gpu):
        super().__init__()
        self.gpu = gpu
        self.answers = {Tensor.device.__get__: gpu.device, Tensor.is_cpu.__get__: False, Tensor.is_cuda.__get__: True}

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs = {key: value for key, value in (kwargs or {}).items() if key != "pin_memory"}
        is_on_gpu = bool(args) and isinstance(args[0], Tensor) and on_gpu(args[0])
        if function == Tensor.to:
            return self._to(*args, **kwargs)
        if is_on_gpu:
            if function in self.answers:
                return self.answers[function]
            if function == Tensor.cpu:
                return self._to(args[0], "cpu")
            if function in (Tensor.numpy, Tensor.__array__):
                raise TypeError("can't convert a cuda tensor to numpy")
            if function in (Tensor.tolist, Tensor.new_tensor):
                self.gpu.cross_to_or_from_host(function.__name__)
        if function != torch._C._nn._parse_to and torch.device(kwargs.get("device") or "cpu").type == "cuda":
            return self._make(function, args, kwargs | {"device": "cpu"})
        result = function(*args, **kwargs)
        return self.gpu.place(result) if is_on_gpu and function == Tensor.new_tensor else result

    def _make(self, function, args, kwargs):
        if function in (torch.tensor, torch.as_tensor):
            self.gpu.cross_to_or_from_host(f"torch.{function.__name__}")
        tensor = self.gpu.place(function(*args, **kwargs))
        if graph := self.gpu.capturing:  # each replay fills it afresh
            graph.calls.append((aten.clone.default, (tensor.clone(),), {}, tensor))
        return tensor

    def _to(self, tensor, *args, copy=False, **kwargs):
        device, dtype, _, layout = torch._C._nn._parse_to(*args, **kwargs)
        to_gpu = on_gpu(args[0]) if args and isinstance(args[0], Tensor) else device and device.type == "cuda"
        options = {"dtype": dtype or tensor.dtype, "memory_format": layout or torch.preserve_format}
        if device is None or to_gpu == on_gpu(tensor):
            return tensor.to(**options, copy=copy)
        self.gpu.cross_to_or_from_host("Tensor.to")
        with torch._C._DisableTorchDispatch():
            moved = tensor.to(**options, copy=True)
        return self.gpu.place(moved) if to_gpu else moved


class _Operations(TorchDispatchMode):
    """Sees each operation: checks where its inputs are, records it if need be, and puts its outputs there too."""

    def __init__(self, gpu):
        super().__init__()
        self.gpu = gpu

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        with torch._C.DisableTorchFunction():
            kwargs, inputs = kwargs or {}, tensors_in(args, kwargs)
            if not any(map(on_gpu, inputs)) or function in _ABOUT_TYPES:
                return function(*args, **kwargs)
            writes_to_host = function._schema.is_mutable and not on_gpu(args[0])
            if writes_to_host or any(each.dim() and not on_gpu(each) for each in inputs):
                if function != aten.copy_.default:
                    raise RuntimeError(f"{function} expected all tensors on one device, but found cuda and cpu")
                self.gpu.cross_to_or_from_host("Tensor.copy_")
                return function(*args, **kwargs)
            graph = self.gpu.capturing
            result = graph.record(function, args, kwargs) if graph else compute(function, args, kwargs)
            for tensor in tensors_in(result):
                self.gpu.place(tensor)
            return result


def work(gpu_options, fault, *arguments):
    """In place of a worker's main function. `fault`, if any, is a function that returns a patch."""
    gc.disable()  # so that what only the collector would free stays on the GPU
    with ExitStack() as stack:
        if fault:
            stack.enter_context(fault())
        stack.enter_context(FakeCuda(**gpu_options).installed())
        worker.work(*arguments)
