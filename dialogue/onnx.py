"""Running a pretrained model."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import onnxruntime


def onnx_session(model: str | bytes) -> "onnxruntime.InferenceSession":
    import onnxruntime

    options = onnxruntime.SessionOptions()
    # It works in the thread that calls it, and so at that thread's priority.
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    # Its own pool would keep for good all that the longest input needed.
    options.enable_cpu_mem_arena = options.enable_mem_pattern = False
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    # It keeps a copy of the model, to try other providers with.
    session.disable_fallback()
    session._model_bytes = None
    return session
