"""Adds the sizes that two ports need, which their originals compute from the values of the data."""

from collections.abc import Callable
from typing import Any

Data = dict[str, Any]


def with_top_score(data: Data) -> Data:
    return data | {"top_score": max(data["y"])}


def with_all_steps(data: Data) -> Data:
    highest: dict[int, int] = {}
    for item, score in zip(data["ii"], data["y"], strict=True):
        highest[item] = max(score, highest.get(item, 0))
    return with_top_score(data) | {"all_steps": sum(highest.values())}


PREPARE: dict[str, Callable[[Data], Data]] = {
    "gpcm_latent_reg_irt": with_all_steps,
    "grsm_latent_reg_irt": with_top_score,
}
