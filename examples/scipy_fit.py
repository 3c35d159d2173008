"""Find a logistic regression's posterior mode with SciPy, by Newton steps on Hessian-vector products."""

from pathlib import Path

import numpy as np
from scipy import optimize, special

import vecfuse

MODELS = Path(__file__).resolve().parents[1] / "models"
TRUTH = {"alpha": -0.5, "beta": [1.0, -2.0, 0.25]}


def simulate(rows):
    random = np.random.default_rng(1)
    predictors = random.normal(size=(rows, len(TRUTH["beta"])))
    chance = special.expit(TRUTH["alpha"] + predictors @ TRUTH["beta"])
    return {"X": predictors, "y": random.random(rows) < chance}


def fit(model):
    """Return the mode, and standard errors from the curvature there."""

    def loss_and_grad(x):
        value, gradient = model.value_and_grad(x)
        return -value, -gradient

    result = optimize.minimize(
        loss_and_grad,
        np.zeros(model.dimension),
        method="trust-ncg",
        jac=True,
        hessp=lambda x, direction: -model.hvp(x, direction),
    )
    if not result.success:
        raise RuntimeError(result.message)
    covariance = np.linalg.inv(-model.hessian(result.x))
    return result.x, np.sqrt(np.diag(covariance))


def main():
    model = vecfuse.compile((MODELS / "logistic.vf").read_text()).bind(simulate(5000))
    mode, errors = map(model.unflatten, fit(model))
    for name, truth in TRUTH.items():
        print(f"{name} = {np.round(mode[name], 3)} +- {np.round(errors[name], 3)}, simulated with {truth}")


if __name__ == "__main__":
    main()
