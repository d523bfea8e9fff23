import numpy as np
import pytest

from lsm_core import InputError, judgements
from lsm_core.models.ahp import read_judgements
from lsm_core.settings.methods import Ahp


def test_kaiyang_weights_and_consistency(printed):
    table = printed("kaiyang_ahp", index_col=0)
    found = judgements(table.drop(columns="weight"))
    assert found.weights.values == pytest.approx(table.weight.values, abs=1e-4)
    assert found.lambda_max == pytest.approx(10.152, abs=1e-3)
    assert found.consistency_index == pytest.approx(0.144, abs=1e-3)
    assert found.consistency_ratio == pytest.approx(0.0986, abs=1e-4)


def test_the_worst_judgement_is_named():
    weights = np.array([8, 4, 2, 1, 1.0])
    matrix = np.outer(weights, 1 / weights)
    matrix[0, 3], matrix[3, 0] = 1 / 5, 5
    found = judgements(matrix, ["slope", "rock", "rain", "roads", "soil"])
    assert found.consistency_ratio > 0.1
    assert "Roads against Slope: it is judged 5" in str(found)


def test_a_factor_that_is_off_drops_out_and_none_is_invented():
    found = judgements([[1, 2, 6], ["", 1, 3], ["", "", 1]], ["a", "b", "c"])
    assert found.of(["c", "b"]).weights.tolist() == pytest.approx([0.25, 0.75])
    with pytest.raises(InputError, match="does not judge d"):
        found.of(["a", "d"])


@pytest.mark.parametrize(
    "text",
    [
        "factor,slope,rock\nslope,1,1/3\nrock,3,1\n",
        ";Rock;Slope\nslope;0,33;1\nrock;1;3\n",
        ",slope,rock\nslope,1,\nrock,3,1\n",
        ",slope,rock\nslope,1,1/3\nrock,,1\n",
    ],
)
def test_a_matrix_as_people_save_it(tmp_path, text):
    (tmp_path / "ahp.csv").write_text(text)
    found = read_judgements(Ahp(path=tmp_path / "ahp.csv"))
    assert found.weights.to_dict() == pytest.approx({"slope": 0.25, "rock": 0.75})


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        ([[1, 3], [3, 1]], "reciprocal"),
        ([[1, "03-Jan"], [3, 1]], "into a date"),
        ([[1, 0], [3, 1]], "Use 1 to 9"),
        ([[1, ""], ["", 1]], "no judgement of a against b"),
        ([[1, 2, 3], [1, 2, 3]], "one row and one column"),
    ],
)
def test_faulty_matrices(matrix, message):
    with pytest.raises(InputError, match=message):
        judgements(matrix, ["a", "b"])


def test_a_fault_in_a_saved_matrix_names_the_file(tmp_path):
    (tmp_path / "mine.csv").write_text("factor,slope,rock\nslope,1,3\nrock,3,1\n")
    with pytest.raises(InputError, match=r"^mine.csv: .*reciprocal"):
        read_judgements(Ahp(path=tmp_path / "mine.csv"))
