"""ONNX Runtime."""

from speedstats.frameworks.base import Framework

EXPORTER_PACKAGES = ("onnx", "onnxscript")
"""PyTorch needs these to export a module."""

ONNX_RUNTIME = Framework(
    name="onnxruntime",
    display_name="ONNX Runtime",
    repository_url="https://github.com/microsoft/onnxruntime",
    marker_file="onnxruntime/core/session/inference_session.cc",
    distributions=("onnxruntime", "onnxruntime-gpu", "onnxruntime-openvino"),
    placeholders=("onnx-runtime",),
    requirements=("onnxruntime",),
    is_compiler=True,
    device_advice="Name a build for it as the target, such as 'onnxruntime-gpu[cuda,cudnn]>=1.21'.",
    runs_exports=True,
)
