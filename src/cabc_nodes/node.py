"""What the nodes share: their place in KNIME's repository, and how they refuse, run and present."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, ClassVar

import knime.extension as knext

from cabc_backend.jobs.watcher import Watcher
from cabc_backend.outcomes.kinds import Kind
from cabc_backend.results.result import Result
from cabc_backend.runtime.errors import Cancelled, InputError
from cabc_backend.runtime.progress import Progress, Status
from cabc_nodes.dialog import Dialog
from cabc_nodes.variables import Variables

CATEGORY = knext.category(
    "/community",
    "cabc",
    "Feature Selection (cABC, RCE-IFE)",
    "Find the few features that matter, and learn how well they do on new samples.",
    "icons/category.png",
)

PLOT = knext.ImagePortObjectSpec(knext.ImageFormat.SVG)

_ANALYSIS_SHARE = 0.97  # of the progress bar; the rest is the report's


def node(node_id: str, name: str, kind: knext.NodeType, keywords: list[str]) -> Callable[[Any], Any]:
    """Register a node. Saved workflows refer to its id, which also names its icon."""

    def register(cls: Any) -> Any:
        if issubclass(cls, AnalysisNode):
            cls.__doc__ = inspect.cleandoc(cls.__doc__ or "") + cls.notes + cls.variables.description()
        return knext.node(name, kind, f"icons/{node_id}.png", CATEGORY, id=node_id, keywords=keywords)(cls)

    return register


@contextmanager
def as_invalid_settings() -> Iterator[None]:
    """Let KNIME show an InputError as a node that is not set up yet, and not as a failure."""
    try:
        yield
    except InputError as error:
        raise knext.InvalidParametersError(str(error)) from None


class NodeWatcher(Watcher):
    """Moves the node's progress bar, and tells the run when it is cancelled. A long one is announced in KNIME's log."""

    def __init__(self, context: knext.ExecutionContext) -> None:
        super().__init__()
        self._context, self._lead = context, ""

    def __call__(self, status: Status) -> bool:  # type: ignore[override]
        super().__call__(status)
        self._context.set_progress(float(status.fraction) * _ANALYSIS_SHARE, f"{self._lead}{status}")
        return self._context.is_canceled()

    def notice(self, text: str) -> None:
        super().notice(text)
        self._lead = "A long run. "


class AnalysisNode(Dialog):
    """A node that runs one analysis. Its view is the report."""

    variables: ClassVar[Variables]
    notes: ClassVar[str] = ""  # a part of the description that several nodes share

    def announce(self, *specs: Any) -> list[Any]:
        """Check the settings, and return the specs of the outputs. One that only the run can tell is None."""
        raise NotImplementedError

    def kinds(self, *specs: Any) -> list[Kind]:
        """The kinds of outcome that the run may have."""
        return []

    def analyse(self, progress: Progress, *inputs: Any) -> Result:
        """Run the analysis. The heavy libraries are imported here, so that KNIME starts without them."""
        raise NotImplementedError

    def outputs(self, result: Any, plot: str | None) -> list[Any]:
        """What the ports give. `plot` is the report's first figure, if it has one."""
        raise NotImplementedError

    def configure(self, context: knext.ConfigurationContext, *specs: Any) -> list[Any]:
        with as_invalid_settings():
            announced = self.announce(*specs)
        if guesses := self.guesses():
            context.set_warning("\n".join(guesses))
        self.variables.announce(context, self.kinds(*specs))
        return announced

    def execute(self, context: knext.ExecutionContext, *inputs: Any) -> list[Any] | None:
        progress = NodeWatcher(context)
        context.set_progress(0.0, "Reading the table")
        try:
            result = self.analyse(progress, *inputs)
        except Cancelled:
            return None  # KNIME asks for itself, and reports the node as cancelled
        if progress(Status(1.0, "Drawing the report")):
            return None

        from cabc_backend.report import render

        result = replace(result, warnings=[*result.warnings, *self.guesses()])
        report = render(result)
        self.variables.push(context, result.summary)
        if result.warnings:  # a node has one warning, and a second would replace it
            context.set_warning("\n".join(result.warnings))
        return [*self.outputs(result, next(iter(report.figures.values()), None)), knext.view_html(report.html)]
