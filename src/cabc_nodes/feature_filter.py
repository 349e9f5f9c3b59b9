"""The controls that say which the features are: KNIME's column filter or, with features in rows, their names."""

import re
from collections.abc import Mapping
from typing import Any

import knime.extension as knext

from cabc_backend.runtime.errors import InputError
from cabc_nodes.column_controls import ColumnControl, ColumnsControl, no_columns, offer
from cabc_nodes.controls import Form, Json, Since, shown_if, with_options
from cabc_nodes.sample_table import LayoutSettings

FILTER = "features"

_LABEL = "Feature columns"
_HELP = (
    "The columns to select from. The outcome and others that have a role are never candidates, on whichever "
    "side they stand, and neither are ids, dates, free text and constant columns. Of a very wide table the first "
    "and last columns are listed; the rest go with *Any unknown column*, and a pattern applies to all."
)


class FeatureFilter(ColumnsControl):
    """The setting `exclude`, behind a filter of the columns to include. A feature has to pass both.

    Its own list shows only if a flow variable or version 0.1.0 has filled it, and its box for typing names only if
    the filter cannot offer every feature.
    """

    @property
    def advanced(self) -> bool:
        return False

    def parameters(self, since: Since) -> dict[str, Any]:
        column_filter = knext.ColumnFilterParameter(
            _LABEL, _HELP, schema_provider=no_columns, since_version=since.others
        )
        return super().parameters(since) | {FILTER: column_filter}

    def elements(self, form: Form) -> list[Json]:
        sample_port, data_port = self.ports
        manual = form.stored[FILTER]["manualFilter"]
        entries, n_cut = offer(
            [form.inputs[data_port]], (), [*manual["manuallySelected"], *manual["manuallyDeselected"]]
        )
        column_filter = with_options(form.elements[FILTER], possibleValues=entries)
        if n_cut:
            column_filter["label"] = f"{_LABEL} ({n_cut:,} are not listed)"
            column_filter["options"]["unknownValuesText"] = "Any unknown or unlisted column"

        in_columns, in_rows = _feature_layouts(form, sample_port)
        elements = [shown_if(column_filter, [in_columns])]
        if form.stored[self.name]:
            elements.append(self._search_box(form)[0])
        return [*elements, shown_if(form.elements[self._box], [] if n_cut or form.stored[self._box] else [in_rows])]

    def described(self) -> list[dict[str, str]]:
        return [{"name": _LABEL, "description": _HELP}, *super().described()]


class FeatureNames(ColumnControl):
    """The column of the data that names the features, shown while they are in rows."""

    def elements(self, form: Form) -> list[Json]:
        sample_port, data_port = self.ports
        _, in_rows = _feature_layouts(form, sample_port)
        of_the_data = ColumnControl(self.name, self.spec, (data_port,))
        return [shown_if(element, [in_rows]) for element in of_the_data.elements(form)]


def _feature_layouts(form: Form, sample_port: int) -> tuple[Json, Json]:
    """The conditions that the features are in columns, and that they are in rows."""
    choices = LayoutSettings.specs()["layout"].choices
    in_rows = [name for name in choices if LayoutSettings(layout=name).features_in_rows(form.inputs[sample_port])]
    return form.one_of("layout", [name for name in choices if name not in in_rows]), form.one_of("layout", in_rows)


def filtered_out(stored: Mapping[str, Any], schema: knext.Schema) -> list[str]:
    """The columns that a stored filter does not include.

    KNIME's `ColumnFilterConfig.apply` is quadratic in their number, and matches a pattern anywhere in a name where
    the dialog shows whole matches.
    """
    names = schema.column_names
    if stored["mode"] == "MANUAL":
        manual = stored["manualFilter"]
        included, excluded = set(manual["manuallySelected"]), set(manual["manuallyDeselected"])
        if manual["includeUnknownColumns"]:
            return [name for name in names if name in excluded and name not in included]
        return [name for name in names if name not in included]
    if stored["mode"] == "TYPE":
        types = stored["typeFilter"]["selectedTypes"]
        return [column.name for column in schema if column.metadata["preferred_value_type"] not in types]
    pattern, inverted = _pattern(stored), stored["patternFilter"]["isInverted"]
    return [name for name in names if bool(pattern.fullmatch(name)) == inverted]


def _pattern(stored: Mapping[str, Any]) -> re.Pattern[str]:
    text = stored["patternFilter"]["pattern"]
    if stored["mode"] == "WILDCARD":
        text = re.escape(text).replace(r"\*", ".*").replace(r"\?", ".?")  # as the dialog has it
    try:
        return re.compile(text, re.NOFLAG if stored["patternFilter"]["isCaseSensitive"] else re.IGNORECASE)
    except re.error as error:
        raise InputError(f"{_LABEL}: {text!r} is no regular expression ({error}).") from None
