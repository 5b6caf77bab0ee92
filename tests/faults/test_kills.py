import pytest

from tests.support.kills import kill_many


@pytest.mark.slow
def test_the_old_or_the_new_state_opens_whole_after_a_kill(tmp_path):
    outcomes = kill_many(tmp_path, 9)
    assert outcomes.total() == 9
    aimed = {name for name, stage, _ in outcomes if stage == "from the first write on"}
    assert aimed == {"calibrate", "train", "record"}
