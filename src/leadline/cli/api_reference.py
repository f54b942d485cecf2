"""The Python reference, generated from the public signatures and docstrings.

Usage: python -m leadline.cli.api_reference FILE
"""

import inspect
import re
import sys
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

PACKAGES = ("leadline", *(f"leadline.{name}" for name in ("landings", "fleets", "otoliths", "review", "demo")))
_INTRODUCTION = """\
# Python reference

This page is generated from the signatures and docstrings. [The Python guide](python.md) covers what all
functions share. A parameter that is not described here is the option of that name in [Commands](commands.md).
"""
_SECTION_HEADING = re.compile(r"(?m)^(\w[\w ]*)\n-{3,}\n")
_SECTION_ENTRY = re.compile(r"(?m)^(\S.*)((?:\n+ +.*)*)")


def iter_public_objects(package: str) -> Iterator[tuple[str, Any]]:
    """Yield the qualified name and the object of each public function, class and documented method."""
    module = import_module(package)
    for name in sorted(module.__all__, key=lambda name: (name[0].isupper(), name)):
        yield f"{package.removeprefix('leadline.')}.{name}", (public_object := getattr(module, name))
        for method_name, method in inspect.getmembers(public_object, inspect.isroutine):
            is_defined_here = (getattr(method, "__module__", None) or "").startswith("leadline")
            if (
                is_defined_here
                and not method_name.startswith("_")
                and _SECTION_HEADING.search(inspect.getdoc(method) or "")
            ):
                yield f"{package.removeprefix('leadline.')}.{name}.{method_name}", method


def render_api_reference() -> str:
    parts = [_INTRODUCTION]
    for package in PACKAGES:
        parts.append(f"## `{package}`\n")
        for name, public_object in iter_public_objects(package):
            parts.append(f"{'#' * (2 + name.count('.'))} `{name}`\n")
            if not inspect.isclass(public_object) or hasattr(public_object, "get_params"):
                parts.append(f"`{name.rpartition('.')[2]}{_format_signature(public_object)}`\n")
            parts += _format_docstring(inspect.getdoc(inspect.unwrap(public_object)) or "")
    return "\n".join(parts)


def _format_signature(function: Any) -> str:
    """Return the parameters and their defaults. Editors and `help` show the types."""
    parameters = inspect.signature(function).parameters.values()
    bare = [parameter.replace(annotation=parameter.empty) for parameter in parameters if parameter.name != "self"]
    return str(inspect.Signature(bare))


def _format_docstring(docstring: str) -> Iterator[str]:
    """Convert a NumPy-style docstring to Markdown paragraphs."""
    description, *sections = _SECTION_HEADING.split(docstring)
    yield re.sub(r"(?ms)^>>> .*?(?=\n\n|\Z)", "```pycon\n\\g<0>\n```", description.strip()) + "\n"
    for heading, body in zip(sections[::2], sections[1::2], strict=True):
        if heading == "Examples":
            yield f"```pycon\n{body.strip()}\n```\n"
        else:
            entries = (f"- `{name}`: {' '.join(text.split())}" for name, text in _SECTION_ENTRY.findall(body))
            yield "\n".join([f"{heading}:\n", *(entry.rstrip(": ") for entry in entries), ""])


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(render_api_reference(), encoding="utf-8", newline="\n")
