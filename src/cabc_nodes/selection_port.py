"""The port on which a selection and its model travel to Apply Selection and Panel Predictor."""

import knime.extension as knext

from cabc_backend.results.port import Selection


class SelectionSpec(knext.PortObjectSpec):
    """The selection without its model, so that the next node knows its columns; None until the selector has run."""

    def __init__(self, selection: Selection | None) -> None:
        self.selection = selection

    def serialize(self) -> dict[str, str | None]:
        return {"selection": None if self.selection is None else self.selection.to_json()}

    @classmethod
    def deserialize(cls, data: dict[str, str | None]) -> "SelectionSpec":
        return cls(None if data["selection"] is None else Selection.from_json(data["selection"]))


class SelectionPort(knext.PortObject):
    """The whole selection."""

    def __init__(self, selection: Selection) -> None:
        super().__init__(SelectionSpec(selection.without_model()))
        self.selection = selection

    def serialize(self) -> bytes:
        return self.selection.to_json().encode()

    @classmethod
    def deserialize(cls, spec: SelectionSpec, storage: bytes) -> "SelectionPort":
        return cls(Selection.from_json(storage))


SELECTION = knext.port_type(
    "Feature selection", SelectionPort, SelectionSpec, id="org.cabc.feature_selection.selection"
)

selection_input = knext.input_port(
    "Selection", "From RCE-IFE Loop, Recursive cABC Selector or Cluster Scorer.", SELECTION
)
