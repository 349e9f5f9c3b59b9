"""Reading a dialog as KNIME's form library does."""


def controls(dialog):
    """Each control with its section, by the name of its parameter."""
    return {
        control["scope"].rpartition("/")[2]: (section, control)
        for section in dialog["ui_schema"]["elements"]
        for control in section["elements"]
    }


def resolve(document, scope):
    for key in scope.split("/")[1:]:
        document = document[key]
    return document


def _holds(condition, dialog):
    if "conditions" in condition:
        combine = {"AND": all, "OR": any}[condition["type"]]
        return combine(_holds(part, dialog) for part in condition["conditions"])
    value = resolve(dialog["data"], condition["scope"].replace("/properties", ""))
    return _fits(value, condition["schema"])


def _fits(value, schema):
    return not _fits(value, schema["not"]) if "not" in schema else {"const": value} in schema["oneOf"]


def shown(dialog, advanced=False):
    def visible(element):
        applies = "rule" not in element or _holds(element["rule"]["condition"], dialog)
        return applies and (advanced or not element["options"].get("isAdvanced"))

    return [name for name, elements in controls(dialog).items() if all(map(visible, elements))]


def offered(dialog, name):
    return [entry["id"] for entry in controls(dialog)[name][1]["options"]["possibleValues"]]
