"""The examples in the manual."""

import re

import pytest

import fastolrm
from tests.pages import BLOCK, EXAMPLES, PAGES, ROOT, run_page

PICTURE = re.compile(r"!\[[^]]*\]\(([^)]+)\)")


@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text())], ids=lambda page: str(page.relative_to(ROOT))
)
def test_examples_run(page, tmp_path):
    run_page(page, tmp_path)
    if page in EXAMPLES:  # it shows what its code draws, and nothing else
        assert {path.name for path in tmp_path.glob("*.png")} == set(PICTURE.findall(page.read_text())) != set()


def test_links_lead_somewhere():
    for page in PAGES:
        for target in re.findall(r"\]\(([^)#:]+)[)#]", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name}: {target}"


def test_the_api_page_names_everything_public():
    text = (ROOT / "docs/api.md").read_text()
    assert [name for name in fastolrm.__all__ if not re.search(rf"`{name}\b", text)] == []
