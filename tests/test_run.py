"""`./run` with the real pip, on indexes of tiny packages that are served on loopback."""

import os
import runpy
import shutil
import subprocess
import sys
import threading
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from importlib.metadata import distributions
from pathlib import Path

import pip
import pytest

from benchmarks.services import free_port

ROOT = Path(__file__).parent.parent


def publish(folder, name, version, requires=""):
    (folder / name).mkdir(parents=True)
    metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
    files = {
        "METADATA": metadata + (f"Requires-Dist: {requires}\n" if requires else ""),
        "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        "RECORD": "",
    }
    with zipfile.ZipFile(folder / name / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
        for file, text in files.items():
            wheel.writestr(f"{name}-{version}.dist-info/{file}", text)


@pytest.fixture
def indexes(tmp_path):
    publish(tmp_path / "cpu", "torch", "2.13.0+cpu", "sympy")
    publish(tmp_path / "usual", "torch", "2.13.0", "cuda")
    for name in ("cuda", "sympy"):
        publish(tmp_path / "usual", name, "1")
    # A newer release that has only its source.
    (tmp_path / "usual" / "sympy" / "sympy-2.tar.gz").touch()
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.skipif(sys.platform != "linux", reason="Elsewhere, the usual build has no CUDA.")
@pytest.mark.parametrize(
    ("cpu_build", "installed"),
    [
        ("on its index", {"torch": "2.13.0+cpu", "sympy": "1"}),
        ("on disk", {"torch": "2.13.0+cpu", "sympy": "1"}),
        ("out of reach", {"torch": "2.13.0", "cuda": "1"}),
    ],
)
def test_torch_comes_without_cuda_where_it_can(
    indexes, tmp_path, monkeypatch, cpu_build, installed
):
    for name in [name for name in os.environ if name.startswith("PIP_") or "PROXY" in name.upper()]:
        monkeypatch.delenv(name)
    cpu_index = indexes if cpu_build == "on its index" else f"http://127.0.0.1:{free_port()}"
    monkeypatch.setenv("CALLROOM_TORCH_INDEX", f"{cpu_index}/cpu")
    options = {"CONFIG_FILE": os.devnull, "INDEX_URL": f"{indexes}/usual", "NO_CACHE_DIR": "1"}
    options |= {"DISABLE_PIP_VERSION_CHECK": "1"}
    options |= {"FIND_LINKS": str(tmp_path / "cpu" / "torch")} if cpu_build == "on disk" else {}
    for name, value in options.items():
        monkeypatch.setenv(f"PIP_{name}", value)
    environment = tmp_path / "environment"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", environment], check=True)
    (packages,) = environment.glob("lib/*/site-packages")
    shutil.copytree(pip.__path__[0], packages / "pip")

    install = runpy.run_path(str(ROOT / "run"))["install"]
    install(environment / "bin" / "python", "them", ["torch==2.13.0"])
    assert {each.name: each.version for each in distributions(path=[str(packages)])} == installed


@pytest.mark.parametrize("script", ["run", "manage.py"])
def test_on_windows_it_says_to_use_wsl(script):
    windows = (
        "import runpy, shutil, subprocess, sys; sys.platform = 'win32'; sys.modules['fcntl'] = None"
    )
    command = [sys.executable, "-c", f"{windows}; runpy.run_path('{script}', run_name='__main__')"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 1 and "Use WSL" in done.stderr and "Traceback" not in done.stderr
