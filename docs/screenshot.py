"""Retake docs/report.png from the example project: `make screenshot`."""

import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from regress_pipeline_tests.browser import chromium_page
from regress_pipeline_tests.projects import REPOSITORY, run

WIDTH, HEIGHT = 1120, 708


def main() -> None:
    with TemporaryDirectory() as folder:
        root = Path(folder)
        shutil.copy(REPOSITORY / "regress.yaml", root)
        for part in ("data/logs", "data/replies"):
            shutil.copytree(REPOSITORY / part, root / part)
        compared = run(root, "regress", "compare", "bad", REGRESS_PROJECT=folder)
        if compared.code != 1:
            sys.exit(f"Expected the example's bad candidate to fail.\n{compared.text}")
        with chromium_page(WIDTH, HEIGHT) as page:
            page.goto((root / "data/reports/v1.0.0/bad/report.html").as_uri())
            page.screenshot(path=REPOSITORY / "docs/report.png")


if __name__ == "__main__":
    main()
