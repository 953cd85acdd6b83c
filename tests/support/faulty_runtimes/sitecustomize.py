"""Loaded by each inference process of a test that injects faults: see tests/support/fault_injection.py."""

import json
import os
import signal
import sys
import time
from pathlib import Path


def plan():
    return json.loads(Path(os.environ["FAULT_PLAN"]).read_text())


def inject_fault(unit, runs):
    """Before a run: fail as the plan says. Returns what to do to the results."""
    now = plan()
    time.sleep(now["delays"].get(unit, 0))
    fault = now["faults"].get(unit) if runs > now["after"] else None
    if fault == "memory":
        raise RuntimeError("[GPU] clEnqueueNDRangeKernel, error code: -4 CL_MEM_OBJECT_ALLOCATION_FAILURE")
    if fault == "error":
        raise RuntimeError("Exception from core.cpp:1:\nthe device was lost")
    if fault == "crash":
        os.kill(os.getpid(), signal.SIGSEGV)
    if fault == "hang":
        time.sleep(3600)
    return fault


def wrap_runtimes():
    from desktop_vlm.backends.ort.runtime import ort
    from desktop_vlm.backends.ov.runtime import ov

    runs = dict.fromkeys(["ort", "CPU", "GPU", "NPU"], 0)

    class Request:
        def __init__(self, real, unit):
            self.real, self.unit = real, unit

        def __getattr__(self, name):
            return getattr(self.real, name)

        def start_async(self, inputs):
            runs[self.unit] += 1
            self.fault = inject_fault(self.unit, runs[self.unit])
            self.half = "encoder" if "pixel_values" in inputs else "decoder"
            self.kind = "beams" if inputs.get("positions", [0])[0] else "prompts"
            self.real.start_async(inputs)

        def get_output_tensor(self, index):
            return self.spoilt(self.real.get_output_tensor(index))

        def get_tensor(self, name):
            return self.spoilt(self.real.get_tensor(name)) if name == "logits" else self.real.get_tensor(name)

        def spoilt(self, tensor):
            if self.fault == "nan":
                tensor.data[..., 7] = float("nan")
            if self.fault == f"wrong {self.half}":
                tensor.data[..., ::3] *= -1
            if self.fault == f"wrong batch of {self.kind}":
                tensor.data[1:, ..., ::3] *= -1  # the first sequence is right, and so is any that comes alone
            return tensor

    class Compiled:
        def __init__(self, real, unit):
            self.create_infer_request = lambda: Request(real.create_infer_request(), unit)

    class Core(ov.Core):
        available_devices = ("CPU", *plan()["hardware"])

        def get_property(self, device, name):
            return plan()["hardware"].get(device) or super().get_property(device, name)

        def compile_model(self, model, device, settings):
            if plan()["faults"].get(device) == "load":
                raise RuntimeError("the driver refused the program")
            if device == "NPU" and model.is_dynamic():
                raise RuntimeError("an NPU takes static shapes only")
            return Compiled(super().compile_model(model, "CPU", settings), device)

    def with_faults(real_run):
        def run(self, *arguments, **options):
            runs["ort"] += 1
            inject_fault("ort", runs["ort"])
            return real_run(self, *arguments, **options)

        return run

    ov.Core = Core
    for name in ("run", "run_with_iobinding"):
        setattr(ort.InferenceSession, name, with_faults(getattr(ort.InferenceSession, name)))


if "desktop_vlm.engine.serve" in " ".join(sys.orig_argv):
    wrap_runtimes()
