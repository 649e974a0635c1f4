from types import SimpleNamespace

import pytest

from crosslens.folders.report import Failure, ScanReport
from crosslens.folders.watch import SourceWatch

pytestmark = pytest.mark.tiny


@pytest.mark.parametrize("service", [None, "crosslens"])
def test_under_compose_the_log_names_the_restart_and_the_user(shared_http, caplog, service):
    context = shared_http.context
    settings = context.settings.model_copy(update={"compose_service": service})
    watch = SourceWatch(context.reloader, context.engine, settings, SimpleNamespace(name="photos"))
    denied = Failure("a.jpg", "It can't be read: Permission denied.")
    watch._publish(ScanReport(state="done", not_seen=2, failures=[denied]))
    assert "are offline. Plug their disk in" in caplog.text
    for advice in ("`docker compose restart crosslens`", "set CROSSLENS_USER"):
        assert (advice in caplog.text) == bool(service)
