import pytest

from regress_pipeline.model.scale import scale_moved
from regress_pipeline.model.transcript import Transcript


@pytest.mark.parametrize(
    ("before", "after", "moved"),
    [
        ('{"total": 21.93}', '{"total": 2193.0}', True),
        ('{"items": [{"n": 1}, {"n": 2}]}', '{"items": [{"n": 2}, {"n": 10}]}', True),
        ('{"total": 21.93}', '{"total": 22}', False),
        ('{"open": true}', '{"open": 10}', False),
        ('{"sizes": [1, 10]}', '{"sizes": [10, 1]}', False),
        ("Order 7: your refund is $120.", "You get $12,000 back for order 7.", True),
        ("Take 5 mg daily.", "Take 50 mg each day.", True),
        ("It is 2 km away.", "It is 2000 m away.", False),
        ("It made $1.5 million.", "It made $1,500,000.", False),
        ("The chance is 0.5 today.", "The chance is 50% today.", False),
        ("Bake 5 minutes at 200 degrees.", "Bake 50 minutes at 180 degrees.", False),
        ("Open at 1:30 pm.", "Open at 10:30 pm.", False),
    ],
)
def test_a_number_that_moved_by_a_power_of_ten_is_found_and_another_unit_is_not(before, after, moved):
    assert (scale_moved(Transcript.of(before), Transcript.of(after)) is not None) == moved
