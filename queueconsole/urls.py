from django.urls import include, path

from queueconsole.health import healthz

urlpatterns = [
    path("api/v1/", include("queueconsole.api.urls")),
    path("healthz", healthz, name="healthz"),
    path("", include("queueconsole.web.urls")),
]

handler403 = "queueconsole.web.errors.forbidden"
handler404 = "queueconsole.web.errors.not_found"
handler500 = "queueconsole.web.errors.server_error"
