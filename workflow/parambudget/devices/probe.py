"""Run as a program with the number of GPUs: prints why torch cannot use each, as a JSON list."""

import json
import sys

import torch

from parambudget.devices.gpu import why_unusable

if __name__ == "__main__":
    print(json.dumps([why_unusable(torch.device(f"cuda:{n}")) for n in range(int(sys.argv[1]))]))
