from django.urls import include, path

from queueconsole.web import (
    account,
    agents,
    audit,
    console,
    credentials,
    destinations,
    people,
    queues,
    resources,
    status,
    tokens,
)
from queueconsole.web.frame.pickers import options
from queueconsole.web.menu import home

PAGES = (account, queues, agents, resources, credentials, destinations, people, tokens, console, audit, status)

urlpatterns = [
    path("", home, name="home"),
    path("options/<slug:kind>/", options, name="options"),
    path("", include("queueconsole.web.monitor.urls")),
    path("", include("queueconsole.web.jobs.urls")),
    path("", include("queueconsole.web.batches.urls")),
    *(pattern for pages in PAGES for pattern in pages.urlpatterns),
]
