#!/usr/bin/env python3
"""Draws 60 layers of public models from a seed, and prints them as a case file for hipsparselt-bench.

None of the weights is in the grid, so these cases show how the cost model does on shapes that it was not tuned on.
"""

import argparse
import math
import random
from typing import NamedTuple


class Model(NamedTuple):
    name: str
    hidden: int
    feed_forward: int
    query: int
    key: int
    gated: bool

    def layers(self) -> dict[str, tuple[int, int]]:
        """The rows and depth of each weight matrix."""
        return {
            "qkv": (self.query + 2 * self.key, self.hidden),
            "out": (self.hidden, self.query),
            "up": (self.feed_forward * (2 if self.gated else 1), self.hidden),
            "down": (self.hidden, self.feed_forward),
        }


MODELS = [
    Model("Falcon 7B", 4544, 18176, 4544, 64, gated=False),
    Model("Gemma 2 2B", 2304, 9216, 2048, 1024, gated=True),
    Model("Gemma 2 9B", 3584, 14336, 4096, 2048, gated=True),
    Model("GPT-2 XL", 1600, 6400, 1600, 1600, gated=False),
    Model("GPT-NeoX 20B", 6144, 24576, 6144, 6144, gated=False),
    Model("Llama 2 13B", 5120, 13824, 5120, 5120, gated=True),
    Model("Llama 3.2 1B", 2048, 8192, 2048, 512, gated=True),
    Model("Mistral NeMo 12B", 5120, 14336, 4096, 1024, gated=True),
    Model("Phi-3 mini", 3072, 8192, 3072, 3072, gated=True),
    Model("Qwen2.5 1.5B", 1536, 8960, 1536, 256, gated=True),
    Model("Qwen2.5 7B", 3584, 18944, 3584, 512, gated=True),
    Model("ViT-Huge", 1280, 5120, 1280, 1280, gated=False),
]
INPUTS_AND_OUTPUTS = [("f16", "f16"), ("bf16", "bf16"), ("e4m3", "bf16"), ("i8", "bf16")]
TOKEN_RANGES = [(1, 16), (17, 128), (129, 1023), (1024, 16384)]
CASES_IN_A_RANGE = 15


def draw(seed: int) -> str:
    generator = random.Random(seed)
    lines = [
        f"# Drawn with the seed {seed}.",
        "- group: fresh",
        "  function: spmm",
        "  contestants: cusparselt_search,search",
        "  transposeA: T",
        "  layers:",
    ]
    for index in range(CASES_IN_A_RANGE * len(TOKEN_RANGES)):
        least, most = TOKEN_RANGES[index // CASES_IN_A_RANGE]
        tokens = min(most, int(least * math.exp(generator.random() * math.log((most + 1) / least))))
        precision, output = INPUTS_AND_OUTPUTS[index % len(INPUTS_AND_OUTPUTS)]
        model = generator.choice(MODELS)
        layer, (rows, depth) = generator.choice(list(model.layers().items()))
        settings = f"precision: {precision}, d_type: {output}, m: {rows}, k: {depth}, n: {tokens}"
        lines.append(f"    - {{{settings}}}  # {model.name}, {layer}")
    return "\n".join(lines)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seed", type=int)
    print(draw(parser.parse_args().seed))
