"""Count what a fit would cost a GPU, without one: launches, waits for the device, and bytes moved.

    python benchmarks/device_costs.py [--by-function] [WORD ...]

PyTorch's CPU tensors stand in for CuPy's arrays, with a GPU's slices and the compiled engine. Each operation
counts as one launch, though a sort takes several. The bytes are those of the operands, and leave the kernel out.
"""

import sys
from collections import Counter
from contextlib import ExitStack
from unittest.mock import patch

import numpy as np
import torch
from inputs import mixture, radius_for
from measure import table
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from dpc_xp import AdaptiveDensityPeaks, DensityPeaks, SimilarityDensityPeaks
from dpc_xp.engines import cpu, cuda
from dpc_xp.engines.fused import FusedEngine

WAITING = {"_local_scalar_dense", "nonzero"}
"""Besides copies to the host. The second has to tell it the size of its result."""
GATHERS = {"index", "index_select", "gather"}


class Costs(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.launches, self.waits, self.bytes = Counter(), Counter(), Counter()

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        result, name = operation(*args, **kwargs or {}), operation.overloadpacket.__name__
        self.waits[caller()] += name in WAITING
        if not (operation.is_view or name.startswith(("empty", "_local", "_unsafe_view", "lift"))):
            # A gather reads as much as it writes, and a scatter writes as much as it reads.
            touched = (
                args[1:] if "scatter" in name else (result, args[1:], result if name in GATHERS else args[:1])
            )
            tensors = [x for x in tree_leaves(touched) if torch.is_tensor(x)]
            self.launches[caller()] += 1
            self.bytes[caller()] += sum(min(x.nbytes, x.untyped_storage().nbytes()) for x in tensors)
        return result


def caller():
    """Return the innermost function of a method, a space or an engine."""
    frame = sys._getframe()
    while frame.f_back:
        module = frame.f_globals["__name__"]
        if module.startswith("dpc_xp") and not any(x in module for x in ("arrays", "rules", "elementwise")):
            break
        frame = frame.f_back
    return f"{module.rpartition('.')[2]}.{frame.f_code.co_qualname.partition('.<')[0]}"


def costs_of(model, X):
    costs, to_numpy = Costs(), torch.Tensor.numpy

    def launch(variant, job, workers):
        costs.launches["kernel"] += 1
        cpu.launch(variant, type(job)(*(to_numpy(x) if torch.is_tensor(x) else x for x in job)), workers)

    def copied_to_host(x):
        costs.waits[caller()] += 1
        return to_numpy(x)

    with ExitStack() as stack:
        stack.enter_context(patch("dpc_xp.spaces.indexed.build.memory_of", lambda _: "cuda"))
        stack.enter_context(
            patch(
                "dpc_xp.spaces.indexed.build.choose_engine", lambda X, *_: (FusedEngine(launch, cuda.PACE), X)
            )
        )
        stack.enter_context(patch.object(torch.Tensor, "numpy", copied_to_host))
        with costs:
            model.set_params(engine="compiled", working_memory=20_000).fit(torch.from_numpy(X))
    return costs


CASES = [
    ("10,000 × 3, defaults", 10**4, lambda X: DensityPeaks()),
    ("1M × 3, cutoff", 10**6, lambda X: DensityPeaks(40, density="cutoff", dc=radius_for(X, 50))),
    ("1M × 3, gap", 10**6, lambda X: AdaptiveDensityPeaks(max_gap=radius_for(X, 10))),
    ("1M × 3, adaptive", 10**6, lambda X: AdaptiveDensityPeaks()),
    ("1M × 3, similarity", 10**6, lambda X: SimilarityDensityPeaks(40)),
]

if __name__ == "__main__":
    words, rows = [word for word in sys.argv[1:] if word != "--by-function"], []
    for title, n, make_model in CASES:
        if all(word in title for word in words):
            X = mixture(n, 3, dtype=np.float32)
            costs = costs_of(make_model(X), X)
            counters = costs.launches, costs.waits, costs.bytes
            lines = {title: [x.total() for x in counters]}
            if "--by-function" in sys.argv:
                largest = dict.fromkeys(name for x in counters for name, _ in x.most_common(8))
                lines |= {name: [x[name] for x in counters] for name in largest}
            for name, (launches, waits, moved) in lines.items():
                rows.append(
                    {
                        "Input": name,
                        "Launches": f"{launches:,}",
                        "Waits": waits,
                        "Bytes a point": f"{moved / n:,.0f}",
                    }
                )
    print(table(rows))
