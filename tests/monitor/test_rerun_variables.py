"""The Rerun dialog shows the values that would be used again."""

IBAN = "DE89370400440532013000"


def test_they_are_shown_only_to_those_who_may_read_the_run(world, visit):
    queue = world.queue("Payments")
    job = world.job("/Pay", queue=queue, parameters=[{"name": "account"}])
    run = world.submit(job, variables={"account": IBAN})
    world.dispatch()
    world.finish(run)
    assert IBAN in visit(world.admin).open("run_rerun", ids=run.pk).text

    manager = world.user("manager", "monitor", "monitor_jobs", "monitor_edit")
    world.grant(manager, queue, "manage", "submit")
    world.grant(manager, job, "submit")
    dialog = visit(manager).open("run_rerun", ids=run.pk)
    assert IBAN not in dialog.text
    assert "Runs again now" in dialog.text
