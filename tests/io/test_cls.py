import pytest

from pygsa import io
from tests.io.saved import save


@pytest.mark.parametrize(
    ("header", "labels", "classes"),
    [
        ("# A B", "0 0 1", "A A B"),
        ("# A B", "1 2 2", "A B B"),
        ("#MUT WT", "WT MUT MUT", "WT MUT MUT"),
        ("# MUT WT", "wt mut mut", "WT MUT MUT"),
        ("# DEAD ALIVE", "D D A", "DEAD DEAD ALIVE"),
        ("# DEAD ALIVE", "A D A", "ALIVE DEAD ALIVE"),
        ("# tumour normal", "x\ty\nx", "tumour normal tumour"),
        ("# 1 0", "0 1 1", "0 1 1"),
    ],
)
def test_labels_get_the_class_that_they_name(header, labels, classes, tmp_path):
    path = save(tmp_path, "x.cls", f"\ufeff3 2 1\r\n{header}\r\n{labels}\r\n\r\n")
    assert io.read_cls(path)["class"].tolist() == classes.split()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("3 2 1\n# A B\n1 0 0\n", "ambiguous.*Write the class names"),
        ("3 2 1\n# A B\nB x x\n", "ambiguous"),
        ("3 2 1\n# A B\n0 1\n", "states 3 samples.*2 labels"),
        ("3 2 1\n# A B\n0 1 2\n", "its labels are '0', '1', '2'"),
        ("3 2 1\n# A B\n", "not a complete CLS"),
        ("#numeric\n#age\n1 2 x\n", "must hold numbers"),
        ("#numeric\n#age\n1 2 3\n#dose\n1 2\n", "truncated"),
    ],
)
def test_what_could_turn_a_result_around_is_refused(content, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        io.read_cls(save(tmp_path, "x.cls", content))


def test_numeric_profiles(tmp_path):
    both = io.read_cls(save(tmp_path, "x.cls", "#numeric\n#age\n1 2\n3\n#dose\n-0.5 0 1e2\n"))
    assert both.to_dict("list") == {"age": [1, 2, 3], "dose": [-0.5, 0, 100]}
    assert io.read_cls(save(tmp_path, "x.cls", "#numeric\n#age\n1 2 3\n"))["class"].tolist() == [1, 2, 3]


def test_the_sample_counts_must_agree(tmp_path):
    with pytest.raises(ValueError, match=r"describes 3 samples, and .* has 2"):
        io.read_expression(save(tmp_path, "x.csv", "gene,a,b\nG,1,2\n"), save(tmp_path, "x.cls", "3 2 1\n#A B\nA A B"))
