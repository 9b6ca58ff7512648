"""The suites for attention and the operations along rows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product

import suites
from suites import Case, Entrant, Row, Tokens, plain

ACTIVATIONS = ("relu", "gelu", "gelu_tanh", "silu")
ROW_OPERATIONS = (
    *("rms_norm", "layer_norm", "softmax", "rope_halves", "rope_neighbours"),
    *(prefix + name for prefix in ("", "gated_") for name in ACTIVATIONS),
)
DEPTHS = (64, 128)
# Queries, keys and cache heads. Past 4,096 keys, the queries are a prompt's last micro-batch.
PROMPTS = ((512, 512, 2), (2048, 2048, 1), (4096, 4096, 1), (512, 8192, 1), (512, 32768, 1))
CONTEXTS = (512, 4096, 32768)


@dataclass(frozen=True)
class LayerCase(Case):
    """A LayerWork of bench/measure/layer_work.hpp: k is its width, n its keys, batch its heads."""

    group: int = 1

    def request(self) -> str:
        numbers = (self.m, self.k, self.n, int(self.from_memory), self.batch, self.group)
        return " ".join(("layer", self.operation, self.format, *map(str, numbers)))

    def __str__(self) -> str:
        if self.operation == "attention":
            heads = f"{self.batch * self.group}/{self.batch}"
            return f"{self.format} {self.m},{self.k},{self.n} heads {heads}"
        return f"{self.operation} {self.m},{self.batch * self.k}"

    def tolerance(self, program: str) -> float:
        if self.operation != "attention":
            # Angles are rounded to f32, and ggml looks gelu_tanh up in a table of f16.
            table = program == "ggml" and self.operation.endswith("gelu_tanh")
            return 1e-3 if table or self.operation.startswith("rope") else 1e-5
        # Over a quantized cache, the queries are rounded to int8.
        return 0.03 if self.format == "q8_0" else 3e-3


def attention_peers(case: LayerCase) -> list[Entrant]:
    """A peer may also hold the cache in f32, if that is quicker for it."""
    entrants = []
    for format in ("f16", "f32"):
        own = replace(case, format=format)
        split = (f"{format}-split",) if 1 < case.m < case.n else ()
        entrants.append(Entrant("ggml", "ggml", own, (format,)))
        entrants.append(Entrant("pytorch", "pytorch", own, (format, *split)))
    return entrants


def attention(_: Tokens) -> Iterator[Row]:
    for depth, (queries, keys, heads) in product(DEPTHS, PROMPTS):
        case = LayerCase("attention", "f16", queries, depth, keys, batch=heads, group=4)
        yield case, plain(case, "samebit") + attention_peers(case)
    for format, group, depth, keys in product(("f16", "q8_0"), (4, 1), DEPTHS, CONTEXTS):
        case = LayerCase("attention", format, 1, depth, keys, True, batch=8, group=group)
        if format == "f16":
            yield case, plain(case, "samebit") + attention_peers(case)
        else:
            own = Entrant("own-f16", "samebit", replace(case, format="f16"))
            yield case, [*plain(case, "samebit", "ggml"), own]


def rows(tokens: Tokens) -> Iterator[Row]:
    for m, operation in product(tokens or (1, 512), ROW_OPERATIONS):
        heads = 32 if operation.startswith("rope") else 1
        case = LayerCase(operation, "f32", m, 4096 // heads, 1, batch=heads)
        ggml = Entrant("ggml", "ggml", case, ("plain", "serial") if m == 1 else ("plain",))
        yield case, [*plain(case, "samebit"), ggml, *plain(case, "pytorch")]


def is_token(case: Case, format: str, group: int) -> bool:
    return isinstance(case, LayerCase) and (case.m, case.format, case.group) == (1, format, group)


SUITES = {**suites.SUITES, "attention": attention, "rows": rows}
