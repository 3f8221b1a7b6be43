from regress_pipeline.comparison.sample_files import write_outcomes
from regress_pipeline.comparison.stages import Made
from regress_pipeline.config.logs import PiiConfig
from regress_pipeline.model.case import Case
from regress_pipeline.model.reply import Reply
from regress_pipeline.model.sample import Outcome, Sample
from regress_pipeline.orchestration.metadata import of_results
from regress_pipeline.privacy.screen import Screen
from regress_pipeline.storage.tables import Stamp

SECRET = "Tr0ub4dor-99x"


def sample(case, side, text, status, reason=None):
    outcome = Outcome("preference", "preference", False, False, False, 0, status, reason)
    return Sample(case, side, 0, side, Reply.of(text), (outcome,))


def test_a_previewed_reason_loses_a_secret_that_only_the_other_reply_labels(tmp_path):
    samples = []
    for case in (Case(id=f"c{n}", input="How do I log in?") for n in range(20)):
        samples.append(sample(case, "baseline", f"Your password: {SECRET}", "passed"))
        samples.append(sample(case, "candidate", "No idea.", "failed", f"The other reply gives {SECRET}."))
    write_outcomes(path := tmp_path / "results.parquet", samples, Stamp("inputs"))

    preview = of_results(Made([path], samples, []), Screen(PiiConfig()))["preview"].value

    assert "The other reply gives" in preview and SECRET not in preview
