"""Compiles a kernel's helpers only as far as LLVM's IR.

Numba would optimise each helper and emit its machine code, with all the helpers below it, and then do so again in
every caller. Only the kernel's own copy ever runs, so that is the one place where the work is needed.
"""

from typing import Any

from llvmlite import binding
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _UnoptimisedLibrary(JITCodeLibrary):
    def _optimize_final_module(self) -> None:
        """The kernel that links it in does that."""

    def _finalize_final_module(self) -> None:
        """Numba stores the address of each function's environment in a global, so those alone are emitted."""
        self._finalize_dynamic_globals()
        environments = [
            str(variable) for variable in self._final_module.global_variables if "NumbaEnv" in variable.name
        ]
        stub = binding.parse_assembly("\n".join([str(self._codegen._create_empty_module(self.name)), *environments]))
        self._codegen._add_module(stub)
        self._codegen._engine.finalize_object()
        self._finalized = True


class HelperCompiler(Compiler):
    """For Numba's option `pipeline_class`."""

    def compile_extra(self, function: Any) -> Any:
        self.state.library = _UnoptimisedLibrary(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(function)
