"""A compiler for functions that only kernels call. It leaves their optimisation to the kernel.

numba makes machine code for each function together with all that it calls, so that in a deep tree of calls the leaves
are compiled a dozen times. This builds on names that are private to numba; without them it compiles as numba does.
"""

from typing import Any

from llvmlite.binding import Linkage
from numba.core.compiler import Compiler

PRIVATE_NAMES = "_optimize_final_module", "_get_module_for_linking", "_final_module", "_shared_module", "_finalized"


class DeferringCompiler(Compiler):
    ATTRIBUTES: tuple[str, ...] = ()  # for LLVM

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        library = self.state.targetctx.codegen().create_library("helper")
        if self.state.library is None and all(hasattr(library, name) for name in PRIVATE_NAMES):
            library._optimize_final_module = lambda: _keep_for_callers(library, self.ATTRIBUTES)
            self.state.library = library


class CompactCompiler(DeferringCompiler):
    ATTRIBUTES = "noinline", "optsize"


def _keep_for_callers(library: Any, attributes: tuple[str, ...]) -> None:
    for function in library._final_module.functions:
        if not function.is_declaration and function.linkage == Linkage.external:  # its own, and not a callee
            for attribute in attributes:
                function.add_function_attribute(attribute)
    library._finalized = True
    library._get_module_for_linking()  # makes the copy that callers link in
    library._finalized = False
    for function in library._final_module.functions:
        if not function.is_declaration:
            function.linkage = "available_externally"  # no machine code is made for it
