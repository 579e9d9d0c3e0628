"""Running the Python in the manual's pages. `python -m tests.pages` draws the worked examples' pictures anew."""

import re
import shutil
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).parents[1]
EXAMPLES = sorted((ROOT / "docs" / "examples").glob("*.md"))
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md")), *EXAMPLES]
BLOCK = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)


def run_page(page, folder):
    """The blocks of a page run in order, as one program."""
    names = {"__name__": "__main__"}
    with chdir(folder):
        for block in BLOCK.findall(page.read_text("utf-8")):
            exec(compile(block, page.name, "exec"), names)


if __name__ == "__main__":
    for page in EXAMPLES:
        with TemporaryDirectory() as scratch:
            run_page(page, scratch)
            for picture in Path(scratch).glob("*.png"):
                print("Wrote", shutil.copy(picture, page.parent))
