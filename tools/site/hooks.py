"""MkDocs hooks: add the pages that are not in docs/, and point the repository's links at them."""

import posixpath
import re
import sys
from pathlib import Path
from typing import Any

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT))  # MkDocs loads this file by its path

from tools.site import notebooks, reference  # noqa: E402

NOTEBOOKS = {f"notebooks/{path.name}": f"notebooks/{path.stem}.md" for path in ROOT.glob("notebooks/*.ipynb")}
PAGE_OF = {"README.md": "index.md", "CONTRIBUTING.md": "contributing.md", "LICENSE": "license.md"} | NOTEBOOKS
SOURCE_OF = {page: source for source, page in PAGE_OF.items()}
CODE_OR_LINK = re.compile(r"(?ms)^```.*?^```$|`[^`\n]*`|(?<=\]\()(?P<path>[\w./-]+)(?=[#)])")


def on_config(config: MkDocsConfig) -> None:
    (section,) = (entry["Reference"] for entry in config.nav if "Reference" in entry)
    section[0]["API"] = reference.navigation()


def on_files(files: Files, config: MkDocsConfig) -> Files:
    pages = {
        "wide.css": (ROOT / "tools/site/wide.css").read_text(encoding="utf-8"),
        **dict(reference.pages()),
    }
    for source, page in PAGE_OF.items():
        text = (ROOT / source).read_text(encoding="utf-8")
        if source in NOTEBOOKS:
            text = notebooks.to_markdown(text)
        pages[page] = f"# License\n\n```text\n{text}\n```" if source == "LICENSE" else text
    for page, text in pages.items():
        files.append(File.generated(config, page, content=text))
    return files


def on_page_markdown(markdown: str, page: Page, **_: Any) -> str:
    """Links are written to work in the repository. Make each relative to the page on the site."""
    here = page.file.src_uri
    folder = posixpath.dirname(SOURCE_OF.get(here, f"docs/{here}"))

    def moved(match: re.Match[str]) -> str:
        if not match["path"]:
            return match[0]
        target = posixpath.normpath(posixpath.join(folder, match["path"]))
        if not target.startswith("docs/") and target not in PAGE_OF:
            return posixpath.relpath(target, posixpath.dirname(f"docs/{here}"))  # MkDocs reports it
        return posixpath.relpath(
            PAGE_OF.get(target, target.removeprefix("docs/")), posixpath.dirname(here) or "."
        )

    return CODE_OR_LINK.sub(moved, markdown).replace("```python no-run", "```python")
