"""Django settings. The site listens on loopback only, with debug off and no default secrets."""

import os
import secrets
from pathlib import Path


def _folder(variable: str, default: str) -> Path:
    return Path(os.environ.get(variable) or default).expanduser().resolve()


CALLROOM_HOME = _folder("CALLROOM_HOME", "~/.callroom")
CALLROOM_MODELS = _folder("CALLROOM_CACHE", "~/.cache/callroom") / "models"
CALLROOM_CORPORA = os.environ.get("CALLROOM_CORPORA", "")

# How long a call waits to be resumed, a page waits for a verdict, and a question for its answer.
RESUME_SECS = 60.0
VERDICT_WAIT_SECS = 2.0
QUESTION_SECS = 120.0
# With less free disk than this, no new call starts.
MIN_FREE_BYTES = 200_000_000

# `serve` stores the key that it starts with. Other commands sign nothing.
SECRET_KEY_FILE = CALLROOM_HOME / "secret_key"
SECRET_KEY = (
    SECRET_KEY_FILE.read_text(encoding="ascii")
    if SECRET_KEY_FILE.is_file()
    else secrets.token_urlsafe(50)
)
DEBUG = False
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]"]

INSTALLED_APPS = [
    "trial_site",
    "trial_site.studies",
    "trial_site.calls",
    "trial_site.learning",
    "trial_site.lab",
    "django.contrib.admin",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "trial_site.security.content_security_policy",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
]
ROOT_URLCONF = "trial_site.urls"
LOGIN_URL = "admin:login"
# Browsers share cookies between ports, so the usual names would clash with other local sites.
SESSION_COOKIE_NAME = "callroom_session"
CSRF_COOKIE_NAME = "callroom_csrf"

# The wheel carries templates/ and static/ inside this package; a checkout has them beside it.
_PACKAGE = Path(__file__).resolve().parent
_ASSETS = _PACKAGE if (_PACKAGE / "templates").is_dir() else _PACKAGE.parent
STATIC_URL = "/static/"
STATICFILES_DIRS = [_ASSETS / "static"]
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
            ]
        },
    }
]

DATABASES = {
    "default": {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": CALLROOM_HOME / "callroom.sqlite3",
        # Without these, concurrent writers fail with "database is locked".
        "OPTIONS": {
            "init_command": "PRAGMA journal_mode=WAL",
            "transaction_mode": "IMMEDIATE",
            "timeout": 20,
        },
    }
}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
MEDIA_ROOT = CALLROOM_HOME / "files"
STORAGES = {
    "default": {"BACKEND": "trial_site.storage.AtomicStorage"},
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
}
CHANNEL_LAYERS = {"default": {"BACKEND": "channels.layers.InMemoryChannelLayer"}}

CELERY_BROKER_URL = "memory://localhost/"
CELERY_BROKER_TRANSPORT_OPTIONS = {"polling_interval": 0.05}
CELERY_TASK_IGNORE_RESULT = True
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
# No limit: the in-memory broker stalls for seconds whenever a limit is reached.
CELERY_WORKER_PREFETCH_MULTIPLIER = 0

TIME_ZONE = "UTC"
USE_I18N = False
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "%(asctime)s %(levelname)s %(name)s: %(message)s"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    # Its warnings quote URLs, and the admin link is a secret.
    "loggers": {"django.request": {"level": "ERROR"}},
}
