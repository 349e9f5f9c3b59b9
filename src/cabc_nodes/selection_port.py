"""The port on which a selection travels to Apply Selection."""

import knime.extension as knext

from cabc_backend.results.port import Selection


class SelectionSpec(knext.PortObjectSpec):
    """The whole selection, so that the next node knows its columns; None until the selector has run."""

    def __init__(self, selection: Selection | None) -> None:
        self.selection = selection

    def serialize(self) -> dict[str, str | None]:
        return {"selection": None if self.selection is None else self.selection.to_json()}

    @classmethod
    def deserialize(cls, data: dict[str, str | None]) -> "SelectionSpec":
        return cls(None if data["selection"] is None else Selection.from_json(data["selection"]))


class SelectionPort(knext.PortObject):
    """Holds nothing beyond its spec."""

    def serialize(self) -> bytes:
        return self.spec.selection.to_json().encode()

    @classmethod
    def deserialize(cls, spec: SelectionSpec, storage: bytes) -> "SelectionPort":
        return cls(spec)


SELECTION = knext.port_type(
    "Feature selection", SelectionPort, SelectionSpec, id="org.cabc.feature_selection.selection"
)
