from django.urls import path

from queueconsole.web.batches import dialogs
from queueconsole.web.batches.list_actions import stop_selected
from queueconsole.web.batches.listing import history_batches, monitor_batches
from queueconsole.web.batches.page import batch_page

urlpatterns = [
    path("monitor/batches/", monitor_batches, name="monitor_batches"),
    path("history/batches/", history_batches, name="history_batches"),
    path("batches/stop/", stop_selected, name="batches_stop"),
    path("batches/<int:pk>/", batch_page, name="batch"),
    path("batches/<int:pk>/pass-over/", dialogs.pass_over, name="step_pass_over"),
    path("batches/<int:pk>/rerun-step/", dialogs.rerun_step, name="step_rerun"),
    path("runs/<int:pk>/go-on/", dialogs.go_on_without, name="run_go_on"),
]
