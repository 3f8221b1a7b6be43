"""The package works once installed, away from the checkout."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

CHECKOUT = Path(__file__).parents[1]
PACKAGE = "regress_pipeline"
UV = [sys.executable, "-m", "uv", "--quiet"]


def run(*command: str | Path, cwd: Path, exits: int = 0) -> str:
    ours = ("PYTHONPATH", "REGRESS_", "DAGSTER_", "GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE")
    env = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True, timeout=300)
    assert done.returncode == exits, done.stdout + done.stderr
    return done.stdout


def files_in(folder: Path) -> set[Path]:
    found = (path for path in folder.rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    return {path.relative_to(folder) for path in found if not path.name.startswith(".")}


def as_wheel(source: Path) -> str:
    run(*UV, "build", "--python", sys.executable, cwd=source)  # By way of the sdist, as a release is.
    return str(next(source.glob("dist/*.whl")))


def as_git_url(source: Path) -> str:
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    for arguments in (["init"], ["add", "."], ["commit", "-m", "Snapshot"]):
        run(*git, *arguments, cwd=source)
    return f"git+{source.as_uri()}"


@pytest.fixture
def source(tmp_path):
    """A copy of the work tree, so that uncommitted changes are tested too."""
    folder = tmp_path / "source"
    shutil.copytree(CHECKOUT / PACKAGE, folder / PACKAGE, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(CHECKOUT / name, folder)
    return folder


@pytest.mark.parametrize("packaged", [as_wheel, as_git_url])
def test_an_installed_copy_has_every_file_and_compares_in_a_project_folder(packaged, source, tmp_path):
    venv, project = tmp_path / "venv", tmp_path / "my project"
    python = venv / "bin" / "python"
    run(sys.executable, "-m", "venv", "--without-pip", venv, cwd=tmp_path)
    run(*UV, "pip", "install", "--python", python, "--no-deps", packaged(source), cwd=tmp_path)
    expected = files_in(source / PACKAGE)
    shutil.rmtree(source)

    # This lends our dependencies but not the checkout: Python reads no .pth file in a folder added so.
    site = next(venv.glob("lib/python*/site-packages"))
    (site / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    for folder in ("data/logs", "data/replies"):
        shutil.copytree(CHECKOUT / folder, project / folder)
    shutil.copy(CHECKOUT / "regress.yaml", project)

    imported = run(python, "-c", f"import {PACKAGE}; print({PACKAGE}.__file__)", cwd=project)
    assert Path(imported.strip()).parent.samefile(site / PACKAGE)
    assert any(path.suffix == ".sql" for path in expected)
    assert files_in(site / PACKAGE) == expected

    diff = json.loads(run(venv / "bin" / "regress", "compare", "bad", "--json", cwd=project, exits=1))
    assert diff["verdict"] == "fail"
    assert diff["regressed_cases"]
    assert (project / "data/reports/v1.0.0/bad/report.md").is_file()
