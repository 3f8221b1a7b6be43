from regress_pipeline_tests.projects import live_project


def test_all_that_is_stored_goes_to_the_folder_that_is_named(
    tmp_path, tmp_path_factory, server, regress, monkeypatch
):
    elsewhere = tmp_path_factory.mktemp("elsewhere")
    monkeypatch.setenv("REGRESS_DATA", str(elsewhere))
    live_project(tmp_path, server)

    assert str(elsewhere) in regress("compare").out.replace("\n", "")
    assert [regress(command).code for command in ("gate", "promote")] == [0, 0]

    assert "promote" in regress("history", "--json").out
    assert {path.name for path in tmp_path.iterdir()} == {"regress.yaml", "cases.jsonl"}
    assert {path.name for path in elsewhere.iterdir()} >= {
        "baselines",
        "datasets",
        "reports",
        "runs",
        "store",
    }
