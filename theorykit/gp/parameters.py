"""Let scikit-learn's searches reach a kernel's own parameters, as ``kernel__nu``."""

from dataclasses import asdict, replace
from typing import Any, ClassVar, Self

from theorykit.core import arguments
from theorykit.core.errors import InputTypeError
from theorykit.core.estimator import Estimator
from theorykit.fields.kernels import SquaredExponential
from theorykit.fields.matern import Matern

_PREFIX = "kernel__"


class KernelEstimator(Estimator):
    """An estimator with a ``kernel``. Kernels never change, so a new parameter makes a new one."""

    kernel: Any
    #: What ``kernel=None`` stands for.
    default_kernel: ClassVar[Matern] = Matern(2.5)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameters; if ``deep``, also those of the kernel, if one was given."""
        parameters: dict[str, Any] = super().get_params(deep)
        if deep and isinstance(self.kernel, Matern | SquaredExponential):
            parameters |= {_PREFIX + name: value for name, value in asdict(self.kernel).items()}
        return parameters

    def set_params(self, **parameters: Any) -> Self:
        """Set parameters. Those of the kernel start from the default one if none was given."""
        nested = [name for name in parameters if name.startswith(_PREFIX)]
        changes = {name.removeprefix(_PREFIX): parameters.pop(name) for name in nested}
        super().set_params(**parameters)
        if not changes:
            return self
        kernel = self.default_kernel if self.kernel is None else self.kernel
        if not isinstance(kernel, Matern | SquaredExponential):
            raise InputTypeError(f"{nested[0]} needs a kernel like tk.Matern(), got {kernel!r}")
        for name in changes:
            arguments.one_of("kernel parameter", name, asdict(kernel))
        changed = replace(kernel, **changes)
        if changed != self.kernel:
            self.kernel = changed
        return self
