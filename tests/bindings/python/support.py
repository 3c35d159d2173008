"""What the tests share: a small model with derivatives known in closed form, and a way to run a fresh interpreter."""

import subprocess
import sys
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[3]

TEXT = """
data  y[N]
param mu[N], log_precision
residual = y - mu
output lp = N * log_precision / 2 - exp(log_precision) * sum(residual^2) / 2
output scaled = exp(log_precision) * residual
output precision = exp(log_precision)
"""
Y = np.array([1.0, -2.0, 0.5])
X = np.array([0.25, 0.5, -1.0, 0.3])
DIRECTION = np.array([1.0, -0.5, 2.0, 0.75])


def value_and_grad(x, y=Y):
    residual, precision = y - x[:-1], np.exp(x[-1])
    half_square = precision * (residual @ residual) / 2
    return len(y) * x[-1] / 2 - half_square, np.append(precision * residual, len(y) / 2 - half_square)


def run_python(*arguments):
    """Return what a fresh interpreter prints. It must succeed, with nothing on standard error."""
    done = subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, text=True, timeout=600)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout
