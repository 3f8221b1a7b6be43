import pytest

from regress_pipeline_tests.checks.judges.refereed import Shop


@pytest.fixture
def page(browser):
    context, problems = browser.new_context(), []
    context.on("weberror", lambda found: problems.append(found.error))
    yield context.new_page()
    context.close()
    assert problems == []


@pytest.fixture
def shop(tmp_path, server, regress):
    shop = Shop(tmp_path, server, referee=False)
    shop.change("new", same=[0, 1, 2], worse=[3, 4])
    assert regress("compare").code == 1
    return shop
