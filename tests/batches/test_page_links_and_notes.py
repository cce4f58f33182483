from jobs.runs.rerunning import treat_as_completed


def test_a_run_that_was_treated_as_completed_says_so_once(shop, visit):
    shop.diamond()
    shop.fail("Load A", 14)
    first = shop.submit("Extract", 14)
    shop.wait(3600)
    failed = shop.last("Load A", 14)
    treat_as_completed(shop.world.admin, failed.pk, "Loaded by hand")

    admin = visit(shop.world.admin)
    assert admin.open("batch", failed.batch, step=failed.job_id).text.count("treated as completed") == 1
    assert admin.open("run", first).text.count("treated as completed") == 1


def test_a_batchs_page_leads_back_to_a_list_that_its_viewer_may_open(shop, visit):
    shop.diamond()
    olga = shop.world.user("olga", "monitor")
    shop.world.grant(olga, shop["Extract"], "submit")
    run = shop.world.submit(shop["Extract"], olga)

    [(_, address)] = visit(olga).open("batch", run.batch).context["crumbs"]
    assert visit(olga).get(address).status_code == 200
