"""A run's summary as flow variables."""

from collections.abc import Iterable, Mapping
from itertools import chain
from typing import Any, NamedTuple

import knime.extension as knext
import pyarrow as pa

from cabc_backend.outcomes.kinds import Kind
from cabc_backend.runtime.fields import COUNT, FLAG, NUMBER, TEXT
from cabc_nodes.tables import described, described_by_kind

TEXTS, COUNTS = pa.list_(TEXT), pa.list_(COUNT)

# KNIME ignores a variable that is None or an empty list, and tells variables apart by type as well as name.
# One from an earlier node or loop pass would then show through, so a blank of the same type covers it.
_BLANKS = {NUMBER: float("nan"), COUNT: 0, TEXT: "", FLAG: False, TEXTS: [""], COUNTS: [0]}


class Variables(NamedTuple):
    """The flow variables of a node: each is named by the prefix and an entry of the summary.

    `of_kinds` has those that only one kind of outcome gives, by the kind's name.
    """

    prefix: str
    fields: list[pa.Field]
    of_kinds: Mapping[str, list[pa.Field]] = {}

    def announce(self, context: knext.ConfigurationContext, kinds: Iterable[Kind]) -> None:
        """Set blanks, so that later nodes can be set up with the variables.

        A variable that comes in is left alone. KNIME ignores a value that equals the incoming one, so a result that
        did would never replace the blank.
        """
        for field in chain(self.fields, *(self.of_kinds[kind.name] for kind in kinds)):
            if self.prefix + field.name not in context.flow_variables:
                context.flow_variables[self.prefix + field.name] = _BLANKS[field.type]

    def push(self, context: knext.ExecutionContext, summary: Mapping[str, Any]) -> None:
        """Set them all, and blank those of another kind of outcome that would show through."""
        present = [
            field
            for field in chain(*self.of_kinds.values())
            if field.name in summary or self.prefix + field.name in context.flow_variables
        ]
        for field in (*self.fields, *present):
            value = pa.scalar(summary.get(field.name), field.type).as_py()
            context.flow_variables[self.prefix + field.name] = _BLANKS[field.type] if value in (None, []) else value

    def description(self) -> str:
        """A section for the node's description."""
        text = "\n\n## Flow variables\n\nWhat a run did not compute is NaN, empty or false."
        text += described(self.fields, self.prefix)
        return text + (described_by_kind(self.of_kinds, self.prefix) if self.of_kinds else "")
