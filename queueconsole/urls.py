from django.conf import settings
from django.urls import include, path

from queueconsole.health import healthz
from queueconsole.operations.metrics import metrics

urlpatterns = [
    path("api/v1/", include("queueconsole.api.urls")),
    path("healthz", healthz, name="healthz"),
    path("metrics", metrics, name="metrics"),
    path("", include("queueconsole.downloads")),
    path("", include("queueconsole.web.urls")),
]
if settings.OIDC:
    urlpatterns.append(path("", include("queueconsole.sso.provider")))

handler403 = "queueconsole.web.errors.forbidden"
handler404 = "queueconsole.web.errors.not_found"
handler500 = "queueconsole.web.errors.server_error"
