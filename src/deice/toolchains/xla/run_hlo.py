"""Compile an HLO module with jaxlib, run it on seeded inputs, and compare its results with a reference.

The reference is the CPU with optimisations off. Exits 0 if all is well, 1 for a fault of XLA, and 2 for a bad module.
This file needs only jax and jaxlib.
"""

import argparse
import functools
import itertools
import json
import os
import re
import sys
import tempfile
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NoReturn

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")

import jaxlib
import numpy as np
from jaxlib import xla_client

Array = Any
xc: Any = xla_client  # A private interface, which differs between versions.
NO_LIBRARIES = """xla_backend_optimization_level=0 xla_cpu_experimental_ynn_fusion_type= xla_cpu_use_xnnpack=false
    xla_cpu_experimental_xnn_fusion_type= xla_cpu_use_onednn=false""".split()
NO_PASSES = "xla_disable_hlo_passes=algsimp,constant_folding,cse,fusion,simplify-while-loops,simplify-conditional"
FRACTION_BITS = {"float16": 10, "bfloat16": 7, "float32": 23, "complex64": 23, "float64": 52, "complex128": 52}
NOISE_MARGIN = 8  # A wrong element is this many times further off than rounding alone moves it.
STRAGGLERS = 0.01  # Where rounding moves many elements past the tolerance, this share more may be chance.
NOT_XLAS_FAULT = re.compile(r"INVALID_ARGUMENT|UNIMPLEMENTED|NOT_FOUND|during context \[(?:hlo verifier|Unknown)\]")


class Stop(Exception):
    """Ends a run with a status and a message."""


class Module:
    def __init__(self, text: str) -> None:
        home = xc._xla if hasattr(xc._xla, "hlo_module_from_text") else xc.hlo
        module = home.hlo_module_from_text(text)
        computation = xc.XlaComputation(module.as_serialized_hlo_module_proto())
        self.text = text
        self.mlir = xc._xla.mlir.xla_computation_to_mlir_module(computation)  # Clients accept nothing else.
        entry = module.to_string().rpartition("\nENTRY ")[2].partition("\n}")[0]
        names = {int(number): name for name, number in re.findall(r"([\w.\-]+) = .* parameter\((\d+)\)", entry)}
        shapes = computation.program_shape().parameter_shapes()
        self.parameters = dict(leaf for index, shape in enumerate(shapes) for leaf in leaves(names[index], shape))

    def inputs(self) -> dict[str, Array]:
        return {name: seeded(name, shape) for name, shape in self.parameters.items()}


def leaves(name: str, shape: Any) -> Iterator[tuple[str, Any]]:
    if not shape.is_tuple():
        yield name, shape
        return
    for index, part in enumerate(shape.tuple_shapes()):
        yield from leaves(f"{name}_{index}", part)


def is_exact(dtype: Any) -> bool:
    return bool(dtype.kind == "b" or "int" in dtype.name)


def uniform(seed: str, dimensions: Sequence[int]) -> Array:
    """Numbers from -1 to 1. NumPy promises the same raw stream in every version."""
    raw = np.random.PCG64(zlib.crc32(seed.encode())).random_raw(int(np.prod(dimensions)))
    return (raw / 2.0**63 - 1).reshape(dimensions)


def seeded(name: str, shape: Any) -> Array:
    """By name, so that removing one parameter leaves the values of the others alone."""
    dtype, values = shape.numpy_dtype(), uniform(name, shape.dimensions())
    if dtype.kind == "c":
        values = values + 1j * uniform(f"{name} imaginary", shape.dimensions())
    return np.asarray(values > 0 if dtype.kind == "b" else 2 * values + 2 if is_exact(dtype) else values).astype(dtype)


@functools.cache
def device(platform: str) -> Any:
    import jax

    jax.config.update("jax_enable_x64", True)  # type: ignore[no-untyped-call, unused-ignore]
    return jax.devices(platform)[0]


def build(module: Module, platform: str, flags: Sequence[str]) -> Any:
    target, options = device(platform), xc.CompileOptions()
    options.env_option_overrides = [
        (name, json.loads(value) if re.fullmatch(r"true|false|0|-?[1-9]\d*", value) else value)
        for name, _, value in (flag.partition("=") for flag in flags)
    ]
    if hasattr(target.client, "compile_and_load"):
        return target.client.compile_and_load(module.mlir, xc.DeviceList((target,)), options)
    return target.client.compile(module.mlir, options)


def execute(executable: Any, inputs: Sequence[Array]) -> list[Array]:
    import jax

    arguments = [jax.device_put(array.copy(), executable.local_devices()[0]) for array in inputs]
    return [
        np.asarray(parts[0]) for parts in executable.execute_sharded(arguments).disassemble_into_single_device_arrays()
    ]


def build_reference(module: Module, flags: Sequence[str] = (NO_PASSES, *NO_LIBRARIES)) -> Any:
    """Each version knows only some of the flags, and some operations compile only once they are simplified."""
    try:
        return build(module, "cpu", flags)
    except RuntimeError as error:
        refused = next((flag for flag in flags if flag.partition("=")[0] in str(error)), NO_PASSES)
        if refused not in flags:
            raise
    return build_reference(module, [flag for flag in flags if flag != refused])


def wide(array: Array) -> Array:
    return array.astype(np.complex128 if array.dtype.kind == "c" else np.float64)


def beyond_tolerance(actual: Array, expected: Array, absolute: float, relative: float) -> Array:
    """As in XLA's ErrorSpec, an element fails only past both bounds. Optimisation may change a NaN or an infinity."""
    if is_exact(expected.dtype):
        return actual != expected
    error = abs(wide(actual) - wide(expected))
    return np.isfinite(wide(expected)) & ~((error <= absolute) | (error <= relative * abs(wide(expected))))


def still_wrong(wrong: Array, actual: Array, expected: Array, other: Array, options: argparse.Namespace) -> Array:
    """Those of the wrong elements that `other`, an equally right result, does not explain."""
    noise = abs(wide(other) - wide(expected))
    wrong = wrong & np.isfinite(noise) & ~(abs(wide(actual) - wide(expected)) < NOISE_MARGIN * noise)
    chaotic = beyond_tolerance(other, expected, options.abs, options.rel).sum()
    return wrong & (wrong.sum() > STRAGGLERS * chaotic)


def nudged(array: Array, seed: str, sign: int) -> Array:
    if is_exact(array.dtype):
        return array
    draws = uniform(seed, array.shape)
    last_bits = np.sign(draws) + draws * (16 if array.itemsize > 2 else 1)
    change = sign * last_bits * 2.0 ** -FRACTION_BITS.get(array.dtype.name, 3)
    return np.asarray(wide(array) * (1 + change)).astype(array.dtype)


def equally_right(module: Module, reference: Any, inputs: Sequence[Array], quick: bool) -> Iterator[list[Array]]:
    """The results for inputs that are a few bits off, and in double precision: they differ only by rounding."""
    for seed, sign in itertools.product("ab" if quick else "abcdefgh", (1, -1)):
        yield execute(reference, [nudged(array, f"{seed}{index}", sign) for index, array in enumerate(inputs)])
    if not quick and not re.search(r"bitcast|custom-call", module.text):  # These depend on the width.
        try:
            double = Module(re.sub(r"\b(?:f32|b?f16)\[", "f64[", module.text).replace("c64[", "c128["))
            types = [shape.numpy_dtype() for shape in double.parameters.values()]
            yield execute(build_reference(double), [a.astype(type) for a, type in zip(inputs, types, strict=True)])
        except RuntimeError:
            return


def compare(module: Module, inputs: Sequence[Array], results: Sequence[Array], options: argparse.Namespace) -> str:
    reference = build_reference(module)
    pairs = list(zip(results, execute(reference, inputs), strict=True))
    wrongs = [beyond_tolerance(actual, expected, options.abs, options.rel) for actual, expected in pairs]
    if not any(wrong.any() for wrong in wrongs):
        return "passes"
    for others in equally_right(module, reference, inputs, options.quick):
        wrongs = [
            still_wrong(wrong, *pair, other, options) for wrong, pair, other in zip(wrongs, pairs, others, strict=True)
        ]
        if not any(wrong.any() for wrong in wrongs):
            return "passes, with differences that rounding explains"
    index = next(index for index, wrong in enumerate(wrongs) if wrong.any())
    wrong, (actual, expected) = wrongs[index], pairs[index]
    raise Stop(
        1,
        f"XLA wrong result: output {index} differs from the reference in {wrong.sum()} of {wrong.size} "
        f"elements; the first is {actual[wrong][0]}, not {expected[wrong][0]}",
    )


def list_passes(module: Module, options: argparse.Namespace) -> NoReturn:
    with tempfile.TemporaryDirectory() as folder:
        dump = [f"xla_dump_to={folder}", "xla_dump_module_metadata=true"]
        build(module, options.platform, [*options.flag, *dump])
        text = "".join(path.read_text() for path in Path(folder).glob("*metadata.textproto"))
    raise Stop(0, "\n".join(dict.fromkeys(re.findall(r'pass_name: "(.*)"', text))))


def refuse(path: str, error: Exception) -> Stop:
    place = re.search(r"(\d+:\d+): error: (.*)", str(error))
    return Stop(2, f"{path}:{place[1]}: error: {place[2]}" if place else f"{path}: error: {one_line(error)}")


def one_line(error: Exception) -> str:
    return " ".join(str(error).split())[:1000]


def check(options: argparse.Namespace) -> str:
    try:
        module = Module(Path(options.module).read_text())
        if options.save_inputs:
            np.savez(options.save_inputs, **module.inputs())
        if options.stop_after == "parse":
            return "parses"
    except (RuntimeError, ValueError, OSError) as error:
        raise refuse(options.module, error) from None
    phase = "compile"
    try:
        if options.list_passes:
            list_passes(module, options)
        executable = build(module, options.platform, options.flag)
        if options.stop_after == "compile":
            return "compiles"
        phase, inputs = "run", list(module.inputs().values())
        results = execute(executable, inputs)
        phase = "reference"
        return "runs" if options.stop_after == "run" else compare(module, inputs, results, options)
    except (RuntimeError, MemoryError) as error:
        if isinstance(error, MemoryError) or "RESOURCE_EXHAUSTED" in str(error):
            raise Stop(2, "out of memory") from None
        if phase == "reference" or NOT_XLAS_FAULT.search(str(error)):
            raise refuse(options.module, error) from None
        raise Stop(1, f"XLA {phase} error: {one_line(error)}") from None


def main(arguments: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("module")
    parser.add_argument("--platform", default="cpu")
    parser.add_argument("--flag", action="append", default=[], metavar="NAME=VALUE", help="one of XLA's debug options")
    parser.add_argument("--abs", type=float, default=1e-3)
    parser.add_argument("--rel", type=float, default=1e-2)
    parser.add_argument("--stop-after", choices=["parse", "compile", "run"])
    parser.add_argument("--quick", action="store_true", help="try less hard to explain a difference by rounding")
    parser.add_argument("--save-inputs", metavar="FILE.npz")
    parser.add_argument("--list-passes", action="store_true")
    try:
        with np.errstate(all="ignore"):
            status, message = 0, check(parser.parse_args(arguments))
    except Stop as stop:
        status, message = stop.args
    print(message, file=sys.stderr, flush=True)
    return status


def serve() -> None:
    """Do each job from standard input in a fork, which has jax loaded and may crash; answer with its status."""
    import jax  # noqa: F401

    for job in map(json.loads, sys.stdin):
        if not os.fork():
            os.chdir(job["cwd"])
            os._exit(main(job["argv"][2:]))
        print(os.waitstatus_to_exitcode(os.wait()[1]), flush=True)


if __name__ == "__main__":
    if sys.argv[1:] == ["--version"]:
        import jax

        print(f"jaxlib {jaxlib.version.__version__} ({jax.default_backend()})")
    elif sys.argv[1:] == ["--serve"]:
        serve()
    else:
        sys.exit(main(sys.argv[1:]))
