from regress_pipeline_tests.projects import run

SLOW_TO_IMPORT = {"dagster", "openai", "anthropic", "duckdb", "pyarrow", "pandas", "numpy", "pydantic"}


def test_help_imports_no_dagster_and_no_sdk(tmp_path):
    shown = run(tmp_path, "regress", "--help", PYTHONPROFILEIMPORTTIME="1")
    imported = {line.rpartition("|")[2].strip() for line in shown.err.splitlines()}

    assert shown.code == 0 and "compare" in shown.out
    assert "regress_pipeline.cli.main" in imported
    assert not imported & SLOW_TO_IMPORT
