"""Write `matinee_client/types.py` from the service's OpenAPI description.

Run `python client/generate_types.py` after any change to the API. A test fails until you do.
"""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

from app.api.application import create_app
from app.rules import ID_PATTERN
from app.settings import Settings

TARGET = Path(__file__).parent / "matinee_client" / "types.py"

_HEAD = '''"""What the service takes and gives. `client/generate_types.py` writes this file."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, Literal, NotRequired, TypeAlias, TypedDict

Id: TypeAlias = int | str
List = list  # for a class that has a field of that name
'''
_SCALARS = {"integer": "int", "number": "float", "boolean": "bool", "null": "None"}


def source() -> str:
    description = create_app(Settings()).openapi()
    schemas = dict(description["components"]["schemas"])
    for methods in description["paths"].values():
        for operation in methods.values():
            if query := [one for one in operation.get("parameters", []) if one["in"] == "query"]:
                schemas[operation["operationId"].title().replace("_", "") + "Query"] = {
                    "properties": {one["name"]: one["schema"] for one in query},
                    "required": [one["name"] for one in query if one.get("required")],
                    "additionalProperties": False,
                }
    return _HEAD + "\n".join(_definition(name, schemas[name]) for name in sorted(schemas))


def _definition(name: str, schema: dict[str, Any]) -> str:
    is_input = schema.get("additionalProperties") is False
    if "properties" not in schema:
        return f"{name}: TypeAlias = {_annotation(schema, is_input)!r}"
    lines = [f"class {name}(TypedDict):"]
    for field, value in schema["properties"].items():
        kind = _annotation(value, is_input)
        if "list" in schema["properties"]:
            kind = kind.replace("list[", "List[")
        is_required = field in schema.get("required", ())
        lines.append(f"    {field}: {kind if is_required else f'NotRequired[{kind}]'}")
    return "\n".join(lines)


def _annotation(schema: dict[str, Any], is_input: bool) -> str:
    """An input may be any sequence or mapping, an id an integer, and a time a datetime."""
    match schema:
        case {"$ref": str(path)}:
            return path.rpartition("/")[2]
        case {"anyOf": choices} | {"oneOf": choices}:
            kinds = dict.fromkeys(_annotation(choice, is_input) for choice in choices)
            return " | ".join(kind for kind in kinds if kind != "int" or "Id" not in kinds)
        case {"type": [*names]}:
            return " | ".join(_annotation(schema | {"type": name}, is_input) for name in names)
        case {"enum": values}:
            return f"Literal{json.dumps(values)}"
        case {"const": value}:
            return f"Literal[{value!r}]"
        case {"type": "array"}:
            item = _annotation(schema.get("items") or schema.get("prefixItems", [{}])[0], is_input)
            return f"{'Sequence' if is_input else 'list'}[{item}]"
        case {"type": "object"}:
            values = schema.get("additionalProperties")
            value = _annotation(values if isinstance(values, dict) else {}, is_input)
            return f"{'Mapping' if is_input else 'dict'}[str, {value}]"
        case {"type": "string", "pattern": str(pattern)} if is_input:
            is_time = pattern.startswith(r"^\d{4}-")
            return "Id" if pattern == ID_PATTERN else "str | datetime" if is_time else "str"
        case {"type": "string"}:
            return "str"
    return _SCALARS.get(schema.get("type", ""), "Any")


if __name__ == "__main__":
    TARGET.write_text(source())
    subprocess.run([sys.executable, "-m", "ruff", "format", "--quiet", TARGET], check=True)
