"""The tutorial, with a wheel built here and a package outside the checkout."""

import os
import re
import subprocess
import sys
import sysconfig
import zipfile

import requests

import callroom
from benchmarks.scratch_site import scratch_site
from tests.docs import blocks
from trial_site.rehearsal.phone import Phone


def installed_wheel(folder):
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", folder]
    subprocess.run(build, check=True)
    (wheel,) = folder.glob("*.whl")
    assert wheel.stat().st_size < 15_000_000
    assert not any(name.startswith("tests") for name in zipfile.ZipFile(wheel).namelist())
    environment = folder / "environment"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", environment], check=True)
    # It borrows this environment's libraries, which would take minutes to install again.
    (packages,) = environment.glob("lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    install = ["-m", "pip", "install", "--no-deps", "--no-index", wheel]
    subprocess.run([environment / "bin" / "python", *install], check=True, cwd=folder)
    return environment / "bin"


def test_an_outside_package_goes_from_nothing_to_live_calls(tmp_path):
    programs, folder = installed_wheel(tmp_path), tmp_path / "my-parts"
    folder.mkdir()
    own = {"PYTHONPATH": "", "CALLROOM_HOME": str(tmp_path / "home")}
    environment = os.environ | own | {"PATH": f"{programs}:{os.environ['PATH']}"}
    del environment["DJANGO_SETTINGS_MODULE"]
    scripts = []
    for _, name, text in blocks("tutorial.md"):
        (folder / name).write_text(text) if name else scripts.append(text)

    def run(script):
        script = script.replace(
            "pip install", "python -m pip install --no-build-isolation --no-index"
        )
        return subprocess.check_output(
            ["bash", "-ec", script], cwd=folder, env=environment, text=True
        )

    tested, tried, _ = map(run, scripts[:-1])
    assert "4 passed" in tested and "System: Good news!" in tried
    assert float(re.search(r"success ([\d.]+)%", tried)[1]) > 85

    with scratch_site(tmp_path / "home", own, [str(programs / "callroom")]) as site:
        bots, rest = scripts[-1].replace("http://localhost:8000", site.url).split("\n", 1)
        run(bots)
        site.settled("mine--rehearsal")
        run(rest)
        phone = Phone(site.url, "demo")
        phone.dial()
        assert "Korean" in phone.type("korean food")
        assert all(
            phone.get(f"/static/{each}").ok for each in ("call/call.js", "admin/css/base.css")
        )
        with requests.Session() as admin:
            admin.get(run("callroom admin_link").strip())
            page = admin.get(f"{site.url}/staff/studies/mine--rehearsal/").text
        assert "Differences from" in page and "count against it" not in page

    calls = callroom.read_export(folder / "corpus")
    turns = callroom.read_export(folder / "corpus", turns=True).merge(calls[["call", "arm"]])
    assert len(calls) == 12 and set(calls.arm) == {"mine", "control", "learning"}
    assert set(turns[turns.reply.str.startswith("Lovely!")].arm) == {"mine"}
    assert calls[calls.arm == "mine"].reward.notna().all()
    assert calls[calls.arm == "control"].reward.isna().all()
    assert (
        "| mine | policy | averaging | my-parts 1.0 |" in (folder / "corpus/README.md").read_text()
    )
