import pytest

from landloom import InputError
from landloom.core.legend import LandClass, Legend, unite


def legend(classes, own_codes=True):
    return Legend.of((LandClass(*entry) for entry in classes.items()), own_codes)


def test_names_win_over_codes():
    united, (_, positions) = unite(
        [legend({1: "Forest", 2: "Water"}), legend({1: "water ", 2: "FOREST"})], "ab"
    )
    assert (positions.tolist(), [entry.name for entry in united]) == ([1, 0], ["Forest", "Water"])


def test_codes_match_where_one_side_has_no_names():
    united, (_, positions) = unite([legend({1: "", 5: ""}), legend({5: "water", 7: "town"})], "ab")
    assert (positions.tolist(), [entry.label for entry in united]) == ([1, 2], ["1", "water", "town"])


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        (legend({1: "forest", 2: "town"}), "code 2 is 'water' in one and 'town'"),
        (legend({7: "sand", 8: "town"}), "no class in common"),
        (legend({1: "forrest", 2: "water"}, own_codes=False), "spell a class differently"),
    ],
)
def test_conflicts_are_refused(other, cause):
    with pytest.raises(InputError, match=cause):
        unite([legend({1: "forest", 2: "water"}), other], "ab")


def test_alphabetical_codes_are_never_matched_with_a_rasters():
    with pytest.raises(InputError, match="--legend"):
        unite([legend({1: "forest", 2: "water"}, own_codes=False), legend({1: "", 2: ""})], "ab")


def test_numbered_classes_are_not_misspellings():
    united, _ = unite([legend({1: "crop type 1", 2: "water"}), legend({2: "water", 3: "crop type 2"})], "ab")
    assert len(united) == 3
