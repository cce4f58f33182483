"""Django's settings. `docs/settings.md` lists the environment variables that change them."""

import hashlib
import logging
from datetime import timedelta
from typing import Any
from urllib.parse import urlsplit

from queueconsole import places
from queueconsole.settings import environment, sso

DEBUG = False
SECRET_KEY = places.secret_key()
PUBLIC_URL = environment.public_url()
ALLOWED_HOSTS = environment.allowed_hosts()
ROOT_URLCONF = "queueconsole.urls"
TIME_ZONE = "UTC"
USE_I18N = False

DATABASES = {"default": environment.database()}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
REDIS_URL = environment.redis_url()
# Two consoles that share a Redis must not take each other's ticks.
_identity = hashlib.sha256(f"{SECRET_KEY} {DATABASES['default']['NAME']}".encode()).hexdigest()
REDIS_PREFIX = f"queueconsole-{_identity[:12]}"
CHANNEL_LAYERS: dict[str, object] = {"default": {"BACKEND": "channels.layers.InMemoryChannelLayer"}}
if REDIS_URL:
    # The pub/sub layer, because the other one forgets its groups when Redis restarts.
    CHANNEL_LAYERS["default"] = {
        "BACKEND": "channels_redis.pubsub.RedisPubSubChannelLayer",
        "CONFIG": {"hosts": [REDIS_URL], "prefix": REDIS_PREFIX},
    }

INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django.forms",
    "axes",
    "guardian",
    "rest_framework",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "core",
    "agents",
    "queues",
    "jobs",
    "queueconsole.sso",
    "queueconsole.versions",
    "queueconsole.web",
]

MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "csp.middleware.CSPMiddleware",
    "queueconsole.outages.OutageMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "queueconsole.web.large_forms.LargeFormMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "queueconsole.web.middleware.SignInRequiredMiddleware",
    "queueconsole.web.middleware.PageMiddleware",
    "queueconsole.web.resending.ResendingMiddleware",
    "axes.middleware.AxesMiddleware",
]

TEMPLATES: list[dict[str, Any]] = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [places.ASSETS / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "queueconsole.web.menu.menu",
            ]
        },
    }
]
FORM_RENDERER = "django.forms.renderers.TemplatesSetting"
STATIC_URL = "/static/"
STATICFILES_DIRS = [places.ASSETS / "static"]
WHITENOISE_USE_FINDERS = True  # so that there is no collectstatic step

# Signing in
AUTH_USER_MODEL = "core.User"
AUTHENTICATION_BACKENDS = ["axes.backends.AxesStandaloneBackend", "django.contrib.auth.backends.ModelBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator", "OPTIONS": {"min_length": 10}},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
    {"NAME": "django.contrib.auth.password_validation.UserAttributeSimilarityValidator"},
]
LOGIN_URL = LOGOUT_REDIRECT_URL = "sign_in"
LOGIN_REDIRECT_URL = "home"
AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = timedelta(minutes=10)
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]  # by name alone, anyone could lock the operators out
AXES_USERNAME_CALLABLE = "core.lockouts.throttled_name"
AXES_LOCKOUT_CALLABLE = "queueconsole.web.errors.locked_out"
AXES_RESET_ON_SUCCESS = True
AXES_DISABLE_ACCESS_LOG = True
AXES_ENABLE_ADMIN = AXES_VERBOSE = False
ANONYMOUS_USER_NAME = None
SILENCED_SYSTEM_CHECKS = ["guardian.W001"]  # rights are checked by `restrict`, never by `has_perm`

# Single sign-on
LDAP, OIDC = sso.ldap(), sso.oidc()
if LDAP:
    AUTHENTICATION_BACKENDS.append("queueconsole.sso.directory.Backend")
if OIDC:
    INSTALLED_APPS += ["allauth", "allauth.account", "allauth.socialaccount"]
    INSTALLED_APPS.append("allauth.socialaccount.providers.openid_connect")
    MIDDLEWARE.append("allauth.account.middleware.AccountMiddleware")
    TEMPLATES[0]["OPTIONS"]["context_processors"].append("queueconsole.sso.provider.button")
    SOCIALACCOUNT_ADAPTER = "queueconsole.sso.provider.Adapter"
    SOCIALACCOUNT_PROVIDERS = OIDC.for_allauth()
    SOCIALACCOUNT_REQUESTS_TIMEOUT = sso.TIMEOUT_SECONDS

# What browsers are told
_HTTPS = PUBLIC_URL.lower().startswith("https:")
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = _HTTPS
SECURE_SSL_HOST = urlsplit(PUBLIC_URL).netloc
SECURE_REDIRECT_EXEMPT = [r"^api/", r"^healthz$", r"^metrics$"]  # Local's jobs and probes call the process directly
SECURE_HSTS_SECONDS = 365 * 24 * 3600 if _HTTPS else 0
# HSTS for subdomains, and browsers' preload list, are for the owner of the whole domain to choose.
SILENCED_SYSTEM_CHECKS += ["security.W005", "security.W021"]
TRUSTED_PROXIES = environment.listed("TRUSTED_PROXIES") or (["127.0.0.1", "::1"] if _HTTPS else [])
CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]
CSRF_FAILURE_VIEW = "queueconsole.web.errors.csrf_failure"
CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": ["'self'"],
        "script-src": ["'self'"],
        "style-src": ["'self'", "'unsafe-inline'"],
        "img-src": ["'self'", "data:"],
        "object-src": ["'none'"],
        "base-uri": ["'none'"],
        "form-action": ["'self'"],
        "frame-ancestors": ["'none'"],
    }
}

DATA_UPLOAD_MAX_MEMORY_SIZE = 32 * 1024 * 1024
DATA_UPLOAD_MAX_NUMBER_FIELDS = 10_000
DATA_UPLOAD_MAX_NUMBER_FILES = 0

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "queueconsole.api.auth.BearerAuthentication",
        "rest_framework.authentication.SessionAuthentication",
    ],
    "DEFAULT_PERMISSION_CLASSES": ["queueconsole.api.auth.HasActor"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_PARSER_CLASSES": ["rest_framework.parsers.JSONParser"],
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "EXCEPTION_HANDLER": "queueconsole.api.errors.handle",
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Queue Console",
    "DESCRIPTION": (
        "Send `Authorization: Bearer TOKEN`, with a token from **My API Tokens** in [the console](/). "
        "Calls that you try on this page are real, and use your session if you are signed in."
    ),
    "VERSION": "1",
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "SIDECAR",
    "COMPONENT_SPLIT_REQUEST": True,
    "SERVE_INCLUDE_SCHEMA": False,
    "ENABLE_DJANGO_DEPLOY_CHECK": False,  # it would check the stock generator, which the API does not use
}

logging.captureWarnings(True)
LOGGING: dict[str, object] = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "text": {"format": "%(asctime)s %(levelname)s %(name)s: %(message)s"},
        "json": {
            "()": "pythonjsonlogger.json.JsonFormatter",
            "format": "%(levelname)s %(name)s %(process)d %(message)s",
            "timestamp": True,
        },
    },
    "filters": {"repeats": {"()": "queueconsole.settings.repeats.OnceAMinute"}},
    "handlers": {
        "stderr": {
            "class": "logging.StreamHandler",
            "formatter": environment.choice("LOG_FORMAT", "text", "json"),
        }
    },
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "django": {"handlers": [], "level": "WARNING"},
        "django.request": {"level": "ERROR"},  # a refusal is an answer, not an event
        **{name: {"filters": ["repeats"]} for name in ("celery.beat", "channels_redis.pubsub")},
        **{f"queueconsole.serve.{name}": {"filters": ["repeats"]} for name in ("bodies", "connections")},
        **{name: {"level": "INFO"} for name in ("queueconsole", "jobs", "queues", "agents", "core")},
    },
}
