"""The manual's links."""

import re

import pytest

from tests.docs import DOCS

PAGES = sorted([*DOCS.parent.glob("*.md"), *DOCS.glob("*.md")])


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)


def anchors(page):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.+)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


def links(page):
    found = re.findall(r'(?:\]\(|src=")([^)"\s]+)', prose(page))
    return [link for link in found if "://" not in link]


def target(page, link):
    name = link.partition("#")[0]
    return (page.parent / name).resolve() if name else page


def resolves(page, link):
    path, anchor = target(page, link), link.partition("#")[2]
    return path.exists() and (not anchor or anchor in anchors(path))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_and_anchor_resolves(page):
    assert [link for link in links(page) if not resolves(page, link)] == []


def test_every_page_has_a_link_from_another():
    linked = {target(page, link) for page in PAGES for link in links(page) if link[0] != "#"}
    assert [page.name for page in DOCS.glob("*.md") if page.resolve() not in linked] == []
