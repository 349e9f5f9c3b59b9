"""A selection on a study: the one way in for the command, `select_features` and the nodes."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

import pyarrow as pa

from cabc_backend.results.result import FEATURE_SETS, SelectionResult
from cabc_backend.settings.analyses import SelectionSettings
from cabc_backend.tables.study import Study


def select_in_study(
    run: Callable[..., SelectionResult],
    study: Study,
    settings: SelectionSettings,
    *,
    annotation_features: Iterable[str] = (),
    **options: Any,
) -> SelectionResult:
    """Call `run`, such as `run_cabc`, with the `options`.

    The study's annotations often hold the outcome in another form. So they are no features, unless they are among
    `annotation_features` or a setting gives them a role.
    """
    annotations = study.without_role(study.annotations, settings, annotation_features)
    result = run(study.table, settings, row_ids=study.row_ids, annotations=annotations, **options)
    if options.get("groups") is not None:
        result = replace(result, inputs={FEATURE_SETS: ""})
    return _with_descriptions(result, study.descriptions)


def _with_descriptions(result: SelectionResult, descriptions: Mapping[str, str]) -> SelectionResult:
    if not descriptions:
        return result
    features = result.tables["features"]
    at = features.schema.get_field_index("description")
    texts = pa.array(map(descriptions.get, features["feature"].to_pylist()), features.field(at).type)
    return replace(result, tables=result.tables | {"features": features.set_column(at, features.field(at), texts)})
