"""Make a node's dialog from settings classes, and settings from the dialog's values."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple, TypeVar

import knime.extension as knext
import knime.extension.parameter as knime_parameters

from cabc_backend.settings import sections
from cabc_backend.settings.declare import Settings, Spec
from cabc_nodes.column_controls import ColumnControl, ColumnsControl, guess_key
from cabc_nodes.controls import Control, Form, Json, OptionalControl, Since, shown_if, with_options
from cabc_nodes.feature_filter import FeatureFilter, FeatureNames
from cabc_nodes.saved_paths import LATER, LATER_SINCE

S = TypeVar("S", bound=Settings)


class Part(NamedTuple):
    """A settings class of a node, and the inputs whose columns its controls offer."""

    settings: type[Settings]
    ports: tuple[int, ...] = (0,)


class Dialog:
    """The base of a node. A subclass names its settings: ``class Node(Dialog, saved=..., parts=[...])``.

    `saved` is the node's table in `saved_paths`; a node that version 0.1.0 lacked has none.
    """

    titles: ClassVar[Mapping[str, str]] = {}  # for sections whose usual title does not suit this node
    _controls: ClassVar[dict[str, Control]]
    _group_of: ClassVar[dict[str, str]]  # by the name of a parameter

    def __init_subclass__(cls, parts: Sequence[Part] = (), saved: Mapping[str, str] | None = None) -> None:
        saved = saved or {}
        cls._controls = {
            name: _control(name, spec, part.ports) for part in parts for name, spec in part.settings.specs().items()
        }
        groups: dict[str, dict[str, Any]] = defaultdict(dict)
        for name, control in cls._controls.items():
            later = max(control.spec.since, LATER_SINCE, key=knext.Version.parse_version)
            for key, parameter in control.parameters(Since("0.0.0" if name in saved else later, later)).items():
                groups[saved.get(key, LATER)][key] = parameter
        cls._group_of = {name: key for key, members in groups.items() for name in members}
        for key, members in groups.items():
            since = LATER_SINCE if key == LATER else None
            group = knext.parameter_group(key, since_version=since)(type(key, (), members))()
            setattr(cls, key, group)
            group.__set_name__(cls, key)

    def stored(self) -> Json:
        """The value of each parameter as KNIME stores it."""
        return _ungrouped(knime_parameters.extract_parameters(self)["model"])

    def read(self, settings: type[S]) -> S:
        """The dialog's values as settings; raises an InputError if they do not fit together."""
        stored = self.stored()
        return settings(**{name: self._controls[name].read(stored) for name in settings.specs()})

    def guess(self, name: str, column: str) -> None:
        """Fill in a required column that the user has not chosen."""
        for key in (name, guess_key(name)):
            setattr(getattr(self, self._group_of[key]), key, column)

    def guesses(self) -> list[str]:
        """A warning for each column that is still only a guess."""
        stored = self.stored()
        return [
            f"{control.spec.label}: guessed {stored[name]!r}. Open the dialog to confirm it or to choose another."
            for name, control in self._controls.items()
            if control.spec.required and stored[name] and stored[name] == stored[guess_key(name)]
        ]

    def hidden(self, specs: Sequence[Any]) -> set[str]:
        """The settings that do not apply with these inputs."""
        return set()

    def conditions(self, control: Control, form: Form) -> list[Json]:
        """What must hold of the other controls for this one to show."""
        return [self._controls[other].has_one_of(form, values) for other, values in control.spec.when.items()]

    def laid_out(self, by_group: Json, context: knext.DialogCreationContext) -> Json:
        """KNIME's layout of the parameters, rearranged into the settings' sections."""
        elements = {element["scope"].rpartition("/")[2]: element for element in _leaves(by_group)}
        form = Form(elements, self.stored(), context.get_input_specs())
        hidden = self.hidden(form.inputs)
        drawn = []
        for title, controls in self._sections().items():
            members = [e for control in controls if control.name not in hidden for e in self._elements(control, form)]
            if members:
                options = {"isAdvanced": all(member["options"]["isAdvanced"] for member in members)}
                drawn.append({"type": "Section", "label": title, "options": options, "elements": members})
        return by_group | {"elements": drawn}

    def described(self) -> list[Json]:
        """The tabs of the node's description."""
        return [
            {"name": title, "description": "", "options": [entry for c in controls for entry in c.described()]}
            for title, controls in self._sections().items()
        ]

    def _modify_parameters(self, model: Json) -> Json:
        """KNIME's hook on settings that it is about to load."""
        stored = _ungrouped(model)
        for control in self._controls.values():
            for name, value in control.loaded(stored).items():
                model.setdefault(self._group_of[name], {})[name] = value
        return model

    def _sections(self) -> dict[str, list[Control]]:
        by_section: dict[str, list[Control]] = {self.titles.get(title, title): [] for title in sections.ORDER}
        governing = {other for control in self._controls.values() for other in control.spec.when}

        def place(control: Control) -> tuple[bool, bool]:
            """The main settings first, and check boxes last unless other settings hang on them."""
            return control.advanced, control.spec.kind == "switch" and control.name not in governing

        for control in sorted(self._controls.values(), key=place):
            by_section.setdefault(self.titles.get(control.spec.section, control.spec.section), []).append(control)
        return {title: controls for title, controls in by_section.items() if controls}

    def _elements(self, control: Control, form: Form) -> Iterator[Json]:
        conditions = self.conditions(control, form)
        for element in control.elements(form):
            yield shown_if(with_options(element, isAdvanced=control.advanced), conditions)


def install() -> None:
    """Have KNIME ask the nodes for their layout.

    By itself it draws a section for each group of stored values, so that no setting could move to another section
    without breaking saved workflows. KNIME runs each extension in processes of its own, so no other node is affected.
    """
    by_group = knime_parameters.extract_ui_schema
    knime_parameters.extract_ui_schema = lambda node, context: node.laid_out(by_group(node, context), context)
    knime_parameters.extract_parameter_descriptions = lambda node: (node.described(), True)


def _control(name: str, spec: Spec, ports: tuple[int, ...]) -> Control:
    if name == "exclude":
        return FeatureFilter(name, spec, ports)
    if name == "feature_names":
        return FeatureNames(name, spec, ports)
    if spec.kind == "column":
        return ColumnControl(name, spec, ports)
    if spec.kind == "columns":
        return ColumnsControl(name, spec, ports)
    if spec.default in (None, ()):
        return OptionalControl(name, spec, ports)
    return Control(name, spec, ports)


def _ungrouped(model: Json) -> Json:
    return {name: value for group in model.values() for name, value in group.items()}


def _leaves(layout: Json) -> Iterator[Json]:
    for element in layout["elements"]:
        yield from _leaves(element) if "elements" in element else [element]
