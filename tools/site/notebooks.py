"""A notebook as a Markdown page, with the outputs that it was saved with."""

import base64
from typing import Any

import nbformat


def output_to_markdown(output: Any) -> str:
    data = output.get("data", {})
    if "image/png" in data:
        return f"![A figure](data:image/png;base64,{''.join(data['image/png'].split())})"
    if "image/svg+xml" in data:
        encoded = base64.b64encode(data["image/svg+xml"].encode()).decode()
        return f"![A figure](data:image/svg+xml;base64,{encoded})"
    text = output.text if output.output_type == "stream" else data["text/plain"]
    return f"```text\n{text.rstrip()}\n```"


def to_markdown(text: str) -> str:
    parts = []
    for cell in nbformat.reads(text, as_version=4).cells:
        if cell.cell_type == "code":
            parts += [f"```python\n{cell.source}\n```", *map(output_to_markdown, cell.outputs)]
        else:
            parts.append(cell.source)
    return "\n\n".join(parts)
