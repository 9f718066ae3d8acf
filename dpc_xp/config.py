"""A report of what is installed, for bug reports and for checking a new machine."""

import platform
from importlib import metadata

from joblib import cpu_count

from .arrays.devices import gpu_problem, working_cupy
from .results.graph import decision_graph

_PACKAGES = "dpc_xp numpy array-api-compat array-api-extra scikit-learn numba dask torch jax"
_CUPY_BUILDS = "cupy cupy-cuda12x cupy-cuda13x"


def show_config() -> None:
    """Print the versions, the engines that work here, and the devices."""
    lines = [f"Python {platform.python_version()} on {platform.platform()}", "", "Versions"]
    for name in f"{_PACKAGES} {_CUPY_BUILDS}".split():
        lines += [f"  {name} {found.version}" for found in metadata.distributions(name=name)][:1]
    lines += ["", "Engines", "  portable: available"]
    for name, problem in ("CPU", _cpu_problem()), ("CUDA", gpu_problem()):
        lines.append(f"  compiled {name}: {'available' if problem is None else f'unavailable: {problem}'}")
    lines += ["", "Devices", f"  cpu: {cpu_count()} cores"]
    if cupy := working_cupy():
        for number in range(cupy.cuda.runtime.getDeviceCount()):
            card = cupy.cuda.runtime.getDeviceProperties(number)
            lines.append(
                f"  cuda:{number}: {card['name'].decode()}, {card['totalGlobalMem'] / 2**30:.0f} GiB"
            )
    print("\n".join(lines))


def _cpu_problem() -> str | None:
    """Only compiling a kernel shows that Numba can."""
    try:
        decision_graph([[0.0], [1.0]], rho=[0, 1], engine="compiled", progress=False)
    except ValueError as error:
        return str(error)
    return None
