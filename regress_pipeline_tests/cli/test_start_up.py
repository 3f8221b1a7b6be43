import pytest

from regress_pipeline_tests.projects import recorded_project, run


@pytest.mark.slow
def test_comparing_and_gating_import_no_library_that_they_do_not_use(tmp_path):
    recorded_project(tmp_path, ["yes"], ["yes"])
    for command in ("compare", "gate"):
        done = run(tmp_path, "regress", command, PYTHONPROFILEIMPORTTIME="1")
        assert done.code == 0
        assert "regress_pipeline.formats.yamlfile" in done.err
        imported = {line.rpartition("|")[2].strip() for line in done.err.splitlines()}
        assert not imported & {"ruamel", "pandas", "dagster"}
