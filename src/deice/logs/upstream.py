"""Where each compiler's bugs are reported."""

from typing import NamedTuple


class Upstream(NamedTuple):
    name: str
    url: str


_LLVM = Upstream("LLVM", "https://github.com/llvm/llvm-project/issues")
_SWIFT = Upstream("Swift", "https://github.com/swiftlang/swift/issues")
_NVIDIA = Upstream("NVIDIA", "https://developer.nvidia.com/nvidia_bug/add")
_SPIRV = Upstream("SPIRV-Tools", "https://github.com/KhronosGroup/SPIRV-Tools/issues")
_LLPC = Upstream("LLPC", "https://github.com/GPUOpen-Drivers/llpc/issues")
_CLIPPY = Upstream("Clippy", "https://github.com/rust-lang/rust-clippy/issues")
_UPSTREAMS = {
    **dict.fromkeys(("clang", "llvm", "llc", "opt", "lldb"), _LLVM),
    **dict.fromkeys(("nvcc", "ptxas"), _NVIDIA),
    **dict.fromkeys(("spirv", "spirv-opt", "spirv-val"), _SPIRV),
    **dict.fromkeys(("amdllpc", "amdvlk"), _LLPC),
    **dict.fromkeys(("rust", "rustc"), Upstream("Rust", "https://github.com/rust-lang/rust/issues")),
    "swift": _SWIFT,
    "gcc": Upstream("GCC", "https://gcc.gnu.org/bugzilla/"),
    "msvc": Upstream("Microsoft", "https://developercommunity.visualstudio.com/cpp"),
    "glslang": Upstream("glslang", "https://github.com/KhronosGroup/glslang/issues"),
    "dxc": Upstream("DirectXShaderCompiler", "https://github.com/microsoft/DirectXShaderCompiler/issues"),
    "xla": Upstream("XLA", "https://github.com/openxla/xla/issues"),
    "triton": Upstream("Triton", "https://github.com/triton-lang/triton/issues"),
}
# Forks and plug-ins that take their own reports, by a mark in the log.
_FORKS = (
    ("lldb", "swift", _SWIFT),
    ("clang", "Apple clang", Upstream("Apple", "https://feedbackassistant.apple.com")),
    ("clang", "android-ndk/ndk", Upstream("Android NDK", "https://github.com/android/ndk/issues")),
    ("rustc", "rust-clippy/issues", _CLIPPY),
    ("rustc", "clippy_lints", _CLIPPY),
)


def upstream_of(toolchain: str, log: str = "") -> Upstream | None:
    """The project that takes a toolchain's bugs. The address is never taken from the log, which anyone may write."""
    forks = (upstream for name, mark, upstream in _FORKS if name == toolchain and mark in log)
    return next(forks, _UPSTREAMS.get(toolchain))
