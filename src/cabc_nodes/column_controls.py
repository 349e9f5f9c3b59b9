"""The controls that choose columns."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import knime.extension as knext

from cabc_backend.runtime.errors import InputError
from cabc_nodes.controls import Control, Form, Json, Since, shown_if, split_names, with_options

MOST_OFFERED = 2000  # columns of one type in a list; KNIME sends each to the dialog once per control
NONE, TYPED = "<none>", "<type a name>"

_TYPES = {
    str(knext.string()): "text",
    str(knext.int32()): "integer",
    str(knext.int64()): "integer",
    str(knext.double()): "number",
    str(knext.bool_()): "boolean",
}


class Offer(NamedTuple):
    """The entries of a list of columns, and how many columns were cut from it."""

    entries: list[Json]
    n_cut: int


def offer(schemas: Sequence[Any], types: Collection[str], chosen: Collection[str]) -> Offer:
    """The chosen columns and those of these types, or of any. Of very many of one type, the first and the last."""
    columns = {column.name: column for schema in schemas for column in schema or ()}
    by_type = defaultdict(list)
    for column in columns.values():
        by_type[str(column.ktype)].append(column.name)
    fitting = [names for ktype, names in by_type.items() if not types or _type_name(ktype) in types]
    half = MOST_OFFERED // 2
    listed = {name for names in fitting for name in (*names[:half], *names[-half:])}.union(chosen)
    n_cut = sum(name not in listed for names in fitting for name in names)
    return Offer([_entry(column) for name, column in columns.items() if name in listed], n_cut)


def no_columns(context: knext.DialogCreationContext) -> knext.Schema:
    """What KNIME is told to list, since the controls fill in their lists themselves."""
    return knext.Schema.from_columns([])


def _type_name(ktype: str) -> str | None:
    return "date" if "LocalDate" in ktype else _TYPES.get(ktype)


def _entry(column: knext.Column) -> Json:
    value_type = column.metadata["preferred_value_type"]
    return {
        "id": column.name,
        "text": column.name,
        "type": {"id": value_type, "text": column.metadata["displayed_column_type"]},
        "compatibleTypes": [value_type],
    }


def guess_key(name: str) -> str:
    """The parameter that holds the column which was guessed for a setting."""
    return f"{name}_guessed"


class _Guess(knext.StringParameter):
    """Goes to the dialog empty, so that a column is no longer a guess once the dialog has been applied."""

    def _get_value(self, obj: Any, name: str, for_dialog: bool = False) -> str:
        return "" if for_dialog else super()._get_value(obj, name, for_dialog)


class ColumnControl(Control):
    """A drop-down list. If it had to be cut, one entry opens a box for the name."""

    @property
    def unset(self) -> str:
        return self.spec.unset or "None"

    @property
    def _box(self) -> str:
        return f"{self.name}_typed"

    @property
    def _nothing(self) -> str:
        return "" if self.spec.required else NONE

    def parameters(self, since: Since) -> dict[str, Any]:
        label, text = self.spec.label, self.help
        parameters = {
            self.name: knext.ColumnParameter(
                label, text, default_value=self._nothing, schema_provider=no_columns, since_version=since.own
            ),
            self._box: knext.StringParameter("Name of the column", text, since_version=since.others),
        }
        if self.spec.required:
            parameters[guess_key(self.name)] = _Guess(label, text, since_version=since.others)
        return parameters

    def loaded(self, stored: Mapping[str, Any]) -> Json:
        return {self.name: self._nothing} if stored.get(self.name) in ("", NONE) else {}

    def read(self, stored: Mapping[str, Any]) -> str | None:
        chosen = stored[self.name]
        if chosen != TYPED:
            return None if chosen in (None, "", NONE) else chosen
        if not stored[self._box]:
            raise InputError(f"{self.spec.label}: type the column's name, or choose one from the list.")
        return stored[self._box]

    def elements(self, form: Form) -> list[Json]:
        chosen = form.stored[self.name]
        entries, n_cut = offer([form.inputs[port] for port in self.ports], self.spec.types, [chosen])
        if n_cut:
            entries.insert(0, {"id": TYPED, "text": f"Type a name ({n_cut:,} columns are not listed)"})
        elif chosen == TYPED:
            entries.insert(0, {"id": TYPED, "text": "Type a name"})
        if not self.spec.required:  # KNIME's own entry for this is missing in 5.5 to 5.7
            entries.insert(0, {"id": NONE, "text": self.unset})
        return [
            with_options(form.elements[self.name], possibleValues=entries),
            shown_if(form.elements[self._box], [form.one_of(self.name, [TYPED])]),
        ]

    def has_one_of(self, form: Form, values: Sequence[Any]) -> Json:
        return form.one_of(self.name, [self._nothing if value is None else value for value in values])


class ColumnsControl(Control):
    """A box that searches the columns and holds the chosen ones. If its list had to be cut, another takes names."""

    @property
    def _box(self) -> str:
        return f"{self.name}_typed"

    def parameters(self, since: Since) -> dict[str, Any]:
        label, text = self.spec.label, self.help
        typing = f"{text} Separate names by commas, and put one that holds a comma in double quotes."
        return {
            self.name: knext.MultiColumnParameter(
                label, text, self.ports[-1], column_filter=lambda _: False, since_version=since.own
            ),
            self._box: knext.StringParameter(f"{label}: type names", typing, since_version=since.others),
        }

    def read(self, stored: Mapping[str, Any]) -> list[str]:
        return [*(stored[self.name] or ()), *split_names(stored[self._box])]

    def elements(self, form: Form) -> list[Json]:
        search_box, n_cut = self._search_box(form)
        if n_cut:
            label = f"More of them, by name ({n_cut:,} columns are not listed)"
            return [search_box, form.elements[self._box] | {"label": label}]
        return [search_box, form.elements[self._box]] if form.stored[self._box] else [search_box]

    def _search_box(self, form: Form) -> tuple[Json, int]:
        """The element, and the number of columns that it does not list."""
        chosen = form.stored[self.name] or []
        entries, n_cut = offer([form.inputs[port] for port in self.ports], self.spec.types, chosen)
        listed = {entry["id"] for entry in entries}
        entries += [{"id": name, "text": name} for name in chosen if name not in listed]  # or it could not be removed
        return with_options(form.elements[self.name], format="comboBox", possibleValues=entries), n_cut
