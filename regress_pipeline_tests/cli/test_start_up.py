import pytest

from regress_pipeline_tests.projects import recorded_project, run


@pytest.mark.slow
def test_comparing_and_gating_do_not_import_the_yaml_writer(tmp_path):
    recorded_project(tmp_path, ["yes"], ["yes"])
    for command in ("compare", "gate"):
        done = run(tmp_path, "regress", command, PYTHONPROFILEIMPORTTIME="1")
        assert done.code == 0
        assert "regress_pipeline.formats.yamlfile" in done.err and "ruamel" not in done.err
