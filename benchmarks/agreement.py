"""How near each device's graphs come to f32, and to the known answer, by the measures of the known-answer check.

A device that is not here has its graphs run on its runtime's CPU, which shows their rounding but not its kernels'.
"""

from dataclasses import replace

from common import bundle_from_arguments, open_engine

from desktop_vlm.backends.devices import CPU, DEVICES
from desktop_vlm.cancel import Cancel
from desktop_vlm.engine.device_check import Sample, compare, take_sample
from desktop_vlm.errors import DeviceError
from desktop_vlm.models.bundle import Bundle

CPU_UNITS = {"ort": "cpu", "ov": "CPU"}


def sample(bundle: Bundle, device: str, precision: str, known: Sample | None) -> Sample:
    return take_sample(open_engine(bundle, device, precision), known, Cancel(), lambda _: None)[0]


def main() -> None:
    bundle = bundle_from_arguments(__doc__)
    known = sample(bundle, CPU.name, "int8", None)
    exact = sample(bundle, CPU.name, "f32", known)
    for name, device in DEVICES.items():
        try:
            where = device.probe().name
        except DeviceError:
            where = "a CPU standing in"
            moved = {
                precision: (
                    replace(first, unit=CPU_UNITS[first.runtime]),
                    replace(second, unit=CPU_UNITS[second.runtime]),
                )
                for precision, (first, second) in device.precisions.items()
            }
            DEVICES[name] = replace(device, precisions=moved)
        for precision in device.precisions:
            found = sample(bundle, name, precision, known)
            figures = [
                f"similarity {a:.4f}, divergence {b:.4f}" for a, b in (compare(found, exact), compare(found, known))
            ]
            print(f"{name} {precision} on {where}: to f32 {figures[0]}; to the known answer {figures[1]}", flush=True)


if __name__ == "__main__":
    main()
