"""Django settings: debug off, no default secrets, and loopback only until a public URL is set."""

import os
import re
import secrets
import sys
from importlib.metadata import distribution
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

import dj_database_url

from callroom.home import HOME, MODELS


def _matching(variable: str, pattern: str, example: str) -> str:
    value = os.environ.get(variable, "").strip()
    if value and not re.fullmatch(pattern, value):
        sys.exit(f"{variable} must look like {example}.")
    return value


def _verified(redis_url: str) -> str:
    """Left to itself, Celery trusts any certificate. In the URL, every client gets the rule."""
    if not redis_url.startswith("rediss://"):
        return redis_url
    address, _, query = redis_url.partition("?")
    given, checks = (
        dict(parse_qsl(query)),
        {"ssl_cert_reqs": "required", "ssl_check_hostname": "true"},
    )
    for name, value in checks.items():
        if given.get(name, value).lower().removeprefix("cert_") != value:
            sys.exit(
                f"REDIS_URL cannot set {name}: the server's certificate is always checked. "
                "To trust a private one, add ssl_ca_certs=/path/to/ca.pem."
            )
    return f"{address}?{urlencode(given | checks)}"


CALLROOM_HOME, CALLROOM_MODELS = HOME, MODELS
CALLROOM_PYDIAL = os.environ.get("CALLROOM_PYDIAL", "")
PUBLIC_URL = _matching("CALLROOM_URL", r"https://[\w.-]+(:\d+)?/?", "https://calls.example.org")
PUBLIC_URL = PUBLIC_URL.rstrip("/").removesuffix(":443").lower()
DATABASE_URL = _matching("DATABASE_URL", r"postgres(ql)?://.+", "postgresql://user@host/name")
REDIS_URL = _verified(_matching("REDIS_URL", r"rediss?://.+", "redis://localhost:6379/0"))
METRICS_TOKEN = os.environ.get("CALLROOM_METRICS_TOKEN", "")
# The cores of all the web processes together. They set how many calls run at once.
CORES = float(_matching("CALLROOM_CORES", r"[1-9]\d*|\d*\.\d*[1-9]", "4") or os.cpu_count() or 1)
PROLIFIC_KEYS_URL = "https://api.prolific.com/.well-known/study/jwks.json"
# The token never travels in the clear, except to a mock on this machine.
PROLIFIC_URL = _matching(
    "CALLROOM_PROLIFIC_URL",
    r"(https://[\w.-]+|http://(localhost|127\.0\.0\.1))(:\d+)?/?",
    "https://api.prolific.com",
).rstrip("/")
PROLIFIC_TOKEN = _matching("CALLROOM_PROLIFIC_TOKEN", r"[!-~]+", "one word, as Prolific gave it")
# How long Prolific may take to answer, and to show a bonus that it has accepted.
PROLIFIC_TIMEOUT_SECS = 30.0
PROLIFIC_BONUS_SECS = 1800.0

# How long a call waits to be resumed, a page waits for a verdict, and a question for its answer.
RESUME_SECS = 60.0
VERDICT_WAIT_SECS = 2.0
QUESTION_SECS = 120.0
# How long after its call a note can be written.
NOTE_SECS = 1800.0
# A participant who has been away this long no longer holds a place in the quota.
PLACE_SECS = 1800.0
# With less free disk than this, no new call starts.
MIN_FREE_BYTES = 200_000_000

# `serve` notes its port here, for `admin_link`.
PORT_FILE = CALLROOM_HOME / "port"
# The first command to prepare the home stores the key.
SECRET_KEY_FILE = CALLROOM_HOME / "secret_key"
SECRET_KEY = os.environ.get("CALLROOM_SECRET_KEY") or (
    SECRET_KEY_FILE.read_text(encoding="ascii")
    if SECRET_KEY_FILE.is_file()
    else secrets.token_urlsafe(50)
)
DEBUG = False
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]"]
if PUBLIC_URL:
    ALLOWED_HOSTS.append(urlsplit(PUBLIC_URL).hostname or "")
    CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = True
    SECURE_SSL_HOST = urlsplit(PUBLIC_URL).netloc
    SECURE_REDIRECT_EXEMPT = [r"^(healthz|readyz|metrics)$"]
    SECURE_HSTS_SECONDS = 365 * 86400
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True

INSTALLED_APPS = [
    "trial_site",
    "trial_site.studies",
    "trial_site.calls",
    "trial_site.recordings",
    "trial_site.learning",
    "trial_site.scenarios",
    "trial_site.operations",
    "trial_site.review",
    "trial_site.preferences",
    "trial_site.listening",
    "trial_site.web",
    "trial_site.web.admin_site.Config",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "trial_site.web.security.content_security_policy",
    "trial_site.web.priorities.few_pages_at_once",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "trial_site.participants.page_language.in_studys_language",
    "django.middleware.common.CommonMiddleware",
    "trial_site.participants.staff_sign_in.KeepWorkersTabs",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "trial_site.operations.rate_limits.limit_sign_ins",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "trial_site.operations.restore_hold.RestoreHold",
]
ROOT_URLCONF = "trial_site.urls"
LOGIN_URL = LOGOUT_REDIRECT_URL = "admin:login"
LOGIN_REDIRECT_URL = "staff"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("MinimumLength", "CommonPassword", "UserAttributeSimilarity")
]
SESSION_ENGINE = "trial_site.store.sessions"
# Browsers share cookies between ports, so the usual names would clash with other local sites.
SESSION_COOKIE_NAME = "callroom_session"
CSRF_COOKIE_NAME = "callroom_csrf"

# The wheel carries templates/ and static/ inside this package; a checkout has them beside it.
_PACKAGE = Path(__file__).resolve().parent
_ASSETS = _PACKAGE if (_PACKAGE / "templates").is_dir() else _PACKAGE.parent
STATIC_URL = "/static/"
_PLOTLY = Path(str(distribution("plotly").locate_file("plotly/package_data")))
STATICFILES_DIRS = [_ASSETS / "static", ("plotly", _PLOTLY)]
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_ASSETS / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
            "builtins": ["django.templatetags.i18n"],
        },
    }
]

DATABASES: dict[str, Any] = {
    "default": {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": CALLROOM_HOME / "callroom.sqlite3",
        "CONN_MAX_AGE": 60,
        # Without WAL and IMMEDIATE, concurrent writers fail with "database is locked".
        "OPTIONS": {
            "init_command": "PRAGMA journal_mode=WAL; PRAGMA secure_delete=ON",
            "transaction_mode": "IMMEDIATE",
            "timeout": 20,
        },
    }
}
if DATABASE_URL:
    DATABASES["default"] = dj_database_url.parse(DATABASE_URL, conn_health_checks=True)
    DATABASES["default"]["OPTIONS"] = {
        "connect_timeout": 5,
        "pool": {"min_size": 2, "max_size": 16, "timeout": 10, "reconnect_timeout": 4},
        **DATABASES["default"].get("OPTIONS", {}),
    }
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
MEDIA_ROOT = CALLROOM_HOME / "files"
STORAGES = {
    "default": {"BACKEND": "trial_site.store.files.AtomicStorage"},
    "staticfiles": {"BACKEND": "trial_site.web.static_files.VersionedStorage"},
}
CELERY_BROKER_URL = REDIS_URL or "memory://localhost/"
CELERY_BROKER_TRANSPORT_OPTIONS = (
    {"socket_timeout": 30, "socket_connect_timeout": 1, "max_retries": 0}
    if REDIS_URL
    else {"polling_interval": 0.05}
)
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
CELERY_TASK_IGNORE_RESULT = True
# The sweep finds what was not queued.
CELERY_TASK_PUBLISH_RETRY = False
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
# The in-memory broker stalls for seconds whenever a limit is reached, so it has none.
CELERY_WORKER_PREFETCH_MULTIPLIER = 1 if REDIS_URL else 0

TIME_ZONE = "UTC"
LANGUAGE_CODE = "en"
LANGUAGES_BIDI = ["ar", "ckb", "dv", "fa", "he", "ps", "sd", "ug", "ur", "yi"]
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"()": "trial_site.web.logs.RedactingFormatter"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {name: {"level": "ERROR"} for name in ("django.request", "psycopg.pool")},
}
