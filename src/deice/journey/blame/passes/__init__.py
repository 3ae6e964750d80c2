"""Pass control, by the name of the toolchain. A compiler that is not here has no pass to blame."""

from deice.journey.blame.passes import gcc, llvm, spirv, swift, xla
from deice.journey.blame.passes.control import Control, Guilt

__all__ = ["CONTROLS", "Control", "Guilt"]

CONTROLS = {
    "gcc": Control(gcc.guilty, gcc.opened, gcc.switches),
    "clang": Control(llvm.guilty, llvm.opened),
    "opt": Control(llvm.guilty, llvm.opened),
    "llc": Control(llvm.guilty),
    "rustc": Control(llvm.guilty),
    "swift": Control(swift.guilty),
    "spirv-opt": Control(spirv.guilty, spirv.opened),
    "xla": Control(xla.guilty),
}
