"""No browser runs one release's scripts on another's pages."""

import re
from urllib.parse import urljoin

import pytest

from trial_site.rehearsal.phone import Phone
from trial_site.web import static_files


@pytest.fixture
def phone(make_study, site_without_workers):
    make_study()
    return Phone(site_without_workers, "trial")


def test_a_pages_script_and_its_imports_are_under_one_version(phone):
    (script,) = re.findall(r'src="(\S+/call\.js)"', phone.get("/s/trial/").text)
    imported = [urljoin(script, each) for each in re.findall('from "(.*)"', phone.get(script).text)]
    assert imported
    for address in (script, *imported):
        assert address.startswith(f"/static/{static_files.version()}/")
        assert "immutable" in phone.get(address).headers["Cache-Control"]


@pytest.mark.parametrize("folder", ["", "v000000000000/"])
def test_a_file_at_any_other_address_is_served_and_not_kept(phone, folder):
    response = phone.get(f"/static/{folder}call/call.js")
    assert (response.status_code, response.headers["Cache-Control"]) == (200, "no-store")


def test_the_version_changes_with_any_files_content(settings, tmp_path):
    settings.STATICFILES_DIRS, versions = [tmp_path], set()
    for content in ("export const a = 1;", "export const a = 2;"):
        (tmp_path / "imported.js").write_text(content)
        versions.add(static_files.version.__wrapped__())
    assert len(versions) == 2
