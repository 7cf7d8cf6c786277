"""The real settings, in a home that is thrown away."""

import atexit
import os
import shutil
import tempfile

from trial_site.cli import tune_process

os.environ["CALLROOM_HOME"] = tempfile.mkdtemp(prefix="callroom-tests-")
atexit.register(shutil.rmtree, os.environ["CALLROOM_HOME"], ignore_errors=True)
for variable in ("DATABASE_URL", "REDIS_URL", "CALLROOM_URL", "CALLROOM_PROLIFIC_URL"):
    os.environ.pop(variable, None)
if "TEST_DATABASE_URL" in os.environ:
    os.environ["DATABASE_URL"] = os.environ["TEST_DATABASE_URL"]
tune_process()
# Playwright keeps an event loop in the main thread, which Django mistakes for async code.
os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"] = "1"

from trial_site.settings import *  # noqa: E402, F403
from trial_site.settings import CALLROOM_HOME, DATABASES  # noqa: E402

# A file, so that the server's and the workers' threads meet real locking.
if "TEST_DATABASE_URL" not in os.environ:
    DATABASES["default"]["TEST"] = {"NAME": CALLROOM_HOME / "test.sqlite3"}
    # Waiting for the disk guards only against a power cut.
    DATABASES["default"]["OPTIONS"]["init_command"] += "; PRAGMA synchronous=OFF"
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
