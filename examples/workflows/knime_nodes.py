"""KNIME's own nodes that the examples use, with the keys under which KNIME 5.4 stores their settings."""

from typing import Any

from examples.workflows.knwf import Bundle, Char, Long, Node

_VENDOR = "KNIME AG, Zurich, Switzerland"
BASE = Bundle("KNIME Base nodes", "org.knime.base", "org.knime.features.base", _VENDOR, "5.4.0")
FILES = BASE._replace(bundle="org.knime.filehandling.utility.nodes")
VIEWS = Bundle("KNIME Views", "org.knime.base.views", "org.knime.features.base.views", _VENDOR, "5.4.0")
ENSEMBLES = Bundle(
    "KNIME Ensemble Learning Wrappers",
    "org.knime.base.treeensembles2",
    "org.knime.features.ensembles",
    _VENDOR,
    "5.4.0",
)
_NODES = "org.knime.base.node"
_FOREST = f"{_NODES}.mine.treeensemble2.node.randomforest"
_CONNECTION = "File System Connection"


def _model(key: str, kind: str, value: Any) -> dict[str, Any]:
    """A value that KNIME keeps in a SettingsModel, with the entry that says which."""
    return {f"{key}_Internals": {"SettingsModelID": kind, "EnabledStatus": True}, key: value}


def _file_system(category: str) -> dict[str, Any]:
    return {
        "file_system_chooser__Internals": {
            "has_fs_port": False,
            "overwritten_by_variable": False,
            "convenience_fs_category": category,
            "relative_to": "knime.workflow.data",
            "mountpoint": "LOCAL",
            "spaceId": "",
            "spaceName": "",
            "custom_url_timeout": 10_000,
            "connected_fs": True,
        }
    }


def _in_data_area(file: str) -> dict[str, Any]:
    location = {"file_system_type": "RELATIVE", "file_system_specifier": "knime.workflow.data", "path": file}
    return _file_system("RELATIVE") | {"path": {"location_present": True, **location}}


def _name_filter(*only: str) -> dict[str, Any]:
    """A choice of columns or variables: those named, or else all, whichever they turn out to be."""
    return {
        "filter-type": "STANDARD",
        "included_names": list(only),
        "excluded_names": [],
        "enforce_option": "EnforceInclusion" if only else "EnforceExclusion",
        "name_pattern": {"pattern": "", "type": "Wildcard", "caseSensitive": True, "excludeMatching": False},
    }


_ALL_COLUMNS = _name_filter() | {"datatype": {"typelist": {}}}


def csv_reader(file: str, path_variable: str | None = None) -> Node:
    """Reads a file of the workflow's data area, or whichever one a path variable names."""
    filters = {
        "filter_files_extension": False,
        "files_extension_expression": "",
        "files_extension_case_sensitive": False,
        "include_special_files": True,
        "follow_links": True,
    }
    for kind in ("files", "folders"):
        filters |= {
            f"filter_{kind}_name": False,
            f"{kind}_name_expression": "*",
            f"{kind}_name_case_sensitive": False,
            f"{kind}_name_filter_type": "WILDCARD",
            f"include_hidden_{kind}": False,
        }
    mode = {"filter_mode": "FILE", "include_subfolders": False, "filter_options": filters}
    selection = _in_data_area(file) | _model("filter_mode", "SMID_FilterMode", mode)
    model = {
        "settings": {
            **_model("file_selection", "SMID_ReaderFileChooser", selection),
            "has_column_header": True,
            "has_row_id": False,
            "support_short_data_rows": False,
            "skip_empty_data_rows": False,
            "prepend_file_idx_to_row_id": False,
            "comment_char": "#",
            "column_delimiter": ",",
            "quote_char": '"',
            "quote_escape_char": '"',
            "use_line_break_row_delimiter": True,
            "row_delimiter": "\n",
            "autodetect_buffer_size": 1 << 20,
        },
        "advanced_settings": {
            "spec_merge_mode_Internals": "UNION",
            "fail_on_differing_specs": True,
            "append_path_column_Internals": False,
            "path_column_name_Internals": "File Path",
            "limit_data_rows_scanned": False,
            "max_data_rows_scanned": Long(10_000),
            "save_table_spec_config_Internals": False,  # the columns are those of whichever file is read
            "check_table_spec": False,
            "limit_memory_per_column": True,
            "maximum_number_of_columns": 500_000,
            "quote_option": "REMOVE_QUOTES_AND_TRIM",
            "replace_empty_quotes_with_missing": True,
            "no_row_delimiters_in_quotes": False,
            "min_chunk_size_in_bytes": Long(1 << 26),
            "max_num_chunks_per_file": 4,
            "thousands_separator": "\0",
            "decimal_separator": ".",
        },
        "limit_rows": {
            "skip_lines": False,
            "number_of_lines_to_skip": Long(1),
            "skip_data_rows": False,
            "number_of_rows_to_skip": Long(1),
            "limit_data_rows": False,
            "max_rows": Long(50),
        },
        "encoding": {"charset": "UTF-8"},
    }
    factory = f"{_NODES}.io.filehandling.csv.reader.CSVTableReaderNodeFactory"
    variables = {"settings/file_selection/path": path_variable} if path_variable else {}
    return Node("CSV Reader", factory, BASE, 1, model, {_CONNECTION: 0, "Data Table": 0}, variables=variables)


def csv_writer(file: str, path_variable: str) -> Node:
    """Writes to where a path variable says, and fails if a file is there."""
    chooser = _in_data_area(file) | {
        "filter_mode_Internals": {"SettingsModelID": "SMID_FilterMode", "EnabledStatus": True},
        "create_missing_folders": True,
        "if_path_exists": "fail",
    }
    model = {
        "settings": {
            **_model("file_chooser_settings", "SMID_WriterFileChooser", chooser),
            "column_delimiter": ",",
            "row_delimiter": None,
            "quote_char": Char('"'),
            "quote_escape_char": Char('"'),
            "write_column_header": True,
            "skip_column_header_on_append": False,
            "write_row_header": False,
        },
        "advanced_settings": {
            "missing_value_pattern": "",
            "compress_with_gzip": False,
            "quote_mode": "STRINGS_ONLY",
            "separator_replacement": "",
            "decimal_separator": Char("."),
            "use_scientific_format": False,
            "keep_trailing_zero_in_decimals": False,
        },
        "comment_header_settings": {
            "comment_line_marker": "#",
            "comment_indentation": "\t",
            **{f"add_{what}_to_comment": False for what in ("time", "user", "table_name", "custom_text")},
            "custom_comment_text": "",
        },
        "encoding": {"character_set": "UTF-8"},
    }
    factory = f"{_NODES}.io.filehandling.csv.writer.CSVWriter2NodeFactory"
    variables = {"settings/file_chooser_settings/path": path_variable}
    return Node("CSV Writer", factory, BASE, 0, model, {_CONNECTION: 0, "Data Table": 0}, variables=variables)


def string_to_path(*names: str) -> Node:
    """Makes a local path variable <name>_location from each text variable."""
    local = _file_system("LOCAL") | {"location_spec": {"location_present": True, "file_system_type": "LOCAL"}}
    model = {
        "variable_filter": _name_filter(*names),
        **_model("file_system", "SMID_file_system", local),
        **_model("suffix", "SMID_string", "_location"),
        **_model("on_fv_conflict_make_unique", "SMID_boolean", False),
        **_model("fail_on_missing_file_folder", "SMID_boolean", False),
    }
    factory = f"{FILES.bundle}.stringtopath.variable.StringToPathVariableNodeFactory"
    groups = {_CONNECTION: 0, "Input Variables": 0, "Appended variables": 0}
    return Node("String to Path (Variable)", factory, FILES, 1, model, groups)


def partitioning(stratified_by: str | None) -> Node:
    """Splits off 70% of each class, or without a class column the first row."""
    model = {
        "method": "Relative" if stratified_by else "Absolute",
        "samplingMethod": "Stratified" if stratified_by else "First",
        "fraction": 0.7,
        "count": 1,
        "random_seed": "1",
        "class_column": stratified_by,
    }
    return Node("Partitioning", f"{_NODES}.preproc.partition.PartitionNodeFactory", BASE, 2, model)


def row_to_variables() -> Node:
    """Makes a flow variable of each cell in the first row."""
    model = {
        **_model("missing_value_policy", "SMID_string", "DEFAULT"),
        **_model("default_value_string", "SMID_string", "missing"),
        **_model("default_value_boolean", "SMID_string", "false"),
        **_model("default_value_integer", "SMID_integer", 1),  # later nodes see this until the node has run
        **_model("default_value_long", "SMN_long", Long(1)),
        **_model("default_value_double", "SMID_double", 1.0),
        **_model("column_selection", "SMID_columnfilter", _ALL_COLUMNS),
    }
    factory = f"{_NODES}.flowvariable.tablerowtovariable3.TableToVariable3NodeFactory"
    return Node("Table Row to Variable", factory, BASE, 1, model)


def loop_start() -> Node:
    """Starts a recursive loop over two tables."""
    factory = f"{_NODES}.meta.looper.recursive.RecursiveLoopStartDynamicNodeFactory"
    return Node("Recursive Loop Start", factory, BASE, 2, {}, {"Recursion": 1})


def loop_end() -> Node:
    """Sends its second and third input round again until one is empty, then gives out the first."""
    model = {
        **_model("flowVariableName", "SMID_string", ""),
        "maxNrIterations": 100,
        "endLoop_deprecated": False,
        "useFlowVariable": False,
        "propagateFlowVariables": False,
        "minNumberOfRows": [Long(1), Long(1)],
        "addIterationColumn": [False],
        "onlyLastData": [True],
    }
    factory = f"{_NODES}.meta.looper.recursive.RecursiveLoopEndDynamicNodeFactory"
    return Node("Recursive Loop End", factory, BASE, 1, model, {"Collector": 0, "Recursion": 1})


def forest_learner(target: str) -> Node:
    """Learns from every other column. Its third output is the model."""
    model = {
        "targetColumn": target,
        "seed": "1",
        "maxLevels": -1,
        "minNodeSize": -1,
        "minChildSize": -1,
        "dataFraction": 1.0,
        "isDataSelectionWithReplacement": True,
        "hardCodedRootColumn": None,
        "columnSamplingMode": "SquareRoot",
        "columnFractionPerTree": 1.0,
        "columnAbsolutePerTree": 10,
        "isUseDifferentAttributesAtEachNode": True,
        "nrModels": 100,
        "splitCriterion": "InformationGainRatio",
        "missingValueHandling": "XGBoost",
        "useAverageSplitPoints": True,
        "useBinaryNominalSplits": True,
        "fingerprintColumn": None,
        "columnFilterConfig": _ALL_COLUMNS,
        "ignoreColumnsWithoutDomain": True,
        "nrHilitePatterns": -1,
        "saveTargetDistributionInNodes": False,
        "rowSamplingMode": "Random",
    }
    factory = f"{_FOREST}.learner.classification.RandomForestClassificationLearnerNodeFactory2"
    return Node("Random Forest Learner", factory, ENSEMBLES, 3, model)


def forest_predictor(prediction: str) -> Node:
    """Takes the model, then the table."""
    model = {
        "predictionColumnName": prediction,
        "changePredictionColumnName": True,
        "appendPredictionConfidence": True,
        "appendClassConfidences": True,
        "appendModelCount": False,
        "suffixForClassProbabilities": "",
        "useSoftVoting": False,
    }
    factory = f"{_FOREST}.predictor.classification.RandomForestClassificationPredictorNodeFactory2"
    return Node("Random Forest Predictor", factory, ENSEMBLES, 1, model)


def scorer(target: str, prediction: str) -> Node:
    """Gives the confusion matrix and the accuracy."""
    model = {
        "first": target,
        "second": prediction,
        "flowVarPrefix": None,
        "sortingReversed": False,
        "sortingStrategy": 0,
        "ignore.missing.values": True,
    }
    return Node("Scorer", f"{_NODES}.mine.scorer.accuracy.AccuracyScorer2NodeFactory", BASE, 2, model)


def roc_curve(target: str, positive_class: str, probability: str) -> Node:
    """Draws the ROC curve of one column of probabilities."""
    text = [f"org.knime.core.data.{name}Value" for name in ("String", "Data", "Nominal")]
    view = {
        "targetColumn": {"selected": target, "compatibleTypes_Internals": text},
        "positiveClassValue": positive_class,
        "predictionColumns": {
            "selected_Internals": [probability],
            "mode": "MANUAL",
            "patternFilter": {"pattern": "", "isCaseSensitive": False, "isInverted": False},
            "manualFilter": {
                "manuallySelected": [probability],
                "manuallyDeselected": [],
                "includeUnknownColumns": False,
            },
            "typeFilter": {"selectedTypes": []},
        },
        "maxPoints": 2500,
        "title": "ROC Curve",
        "xAxisLabel": "1 - specificity",
        "yAxisLabel": "Sensitivity",
        "lineSize": 2,
        "legendPosition": "INSIDE_PLOT",
        **dict.fromkeys(("allowImageDownload", "enableAnimation", "enableDataZoom", "showTooltip"), True),
    }
    model = {"generateImage": False, "imageFormat": "SVG", "width": 800, "height": 600}
    factory = f"{VIEWS.bundle}.node.roccurve.ROCCurveNodeFactory"
    return Node("ROC Curve", factory, VIEWS, 0, model, {"Input Table": 0, "Output Image": 0}, view=view)
