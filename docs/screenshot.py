"""Retake docs/report.png from the example project: `make screenshot`."""

import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from regress_pipeline_tests.browser import chromium_page
from regress_pipeline_tests.projects import REPOSITORY, run

WIDTH = 1120


def main() -> None:
    with TemporaryDirectory() as folder:
        root = Path(folder)
        shutil.copy(REPOSITORY / "regress.yaml", root)
        for part in ("data/logs", "data/replies"):
            shutil.copytree(REPOSITORY / part, root / part)
        compared = run(root, "regress", "compare", "bad", REGRESS_PROJECT=folder)
        if compared.code != 1:
            sys.exit(f"Expected the example's bad candidate to fail.\n{compared.text}")
        with chromium_page(WIDTH) as page:
            page.goto((root / "data/reports/v1.0.0/bad/report.html").as_uri())
            page.locator(".group > summary").first.click()
            page.locator(".case > summary").first.click()
            page.mouse.move(0, 0)
            page.locator(".decide").wait_for()
            bottom = page.evaluate("document.querySelector('.decide').getBoundingClientRect().top + scrollY")
            page.evaluate("scrollTo(0, 0)")
            area = {"x": 0, "y": 0, "width": WIDTH, "height": bottom}
            page.screenshot(path=REPOSITORY / "docs/report.png", full_page=True, clip=area)


if __name__ == "__main__":
    main()
