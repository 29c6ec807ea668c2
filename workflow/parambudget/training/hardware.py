"""What a run trains on."""

import platform
import re
from pathlib import Path

import torch

from parambudget.store.records import Environment
from parambudget.versions import commit


def choose_device() -> str:
    return "cuda" if torch.cuda.is_available() else "cpu"


def describe_environment(device: str) -> Environment:
    name = torch.cuda.get_device_name() if device == "cuda" else _processor()
    return Environment(f"{device} ({name})", str(torch.__version__), commit())


def _processor() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.+)", cpuinfo.read_text() if cpuinfo.exists() else "")
    name = model[1].strip() if model else platform.machine()
    # Virtual machines give one name to processors that round differently.
    return f"{name}, {torch.backends.cpu.get_cpu_capability()}"
