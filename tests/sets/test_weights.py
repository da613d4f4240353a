import numpy as np
import pandas as pd
import pytest

from pygsa import GeneSets, Pathways, io

NET = pd.DataFrame({"source": list("AAABB"), "target": ["x", "y", "z", "z", "w"], "weight": [2, -1, 0.5, 1, 1]})
SIGNED = {"A": {"x": 2.0, "y": -1.0, "z": 0.5}, "B": {"z": 1.0, "w": 1.0}}


def weights(sets):
    return {name: sets.weights_of(name) for name in sets}


def test_frames_and_mappings_give_the_same_weights():
    for sets in (
        GeneSets.from_frame(NET),
        GeneSets.from_frame(NET.rename(columns={"weight": "mor"})),
        GeneSets(SIGNED),
    ):
        assert weights(sets) == SIGNED
        assert weights(GeneSets.from_frame(sets.to_frame())) == SIGNED
        assert weights(sets.subset(["B", "A"])) == SIGNED
    assert not GeneSets.from_frame(NET, weight=False).weighted
    assert not GeneSets.from_frame(NET.assign(weight=1.0)).weighted


def test_marks_are_signs_unless_a_gene_has_a_weight():
    sets = GeneSets({"T": ["CD3D+", "CD8A", "CD4-", "HLA-A", None, "---"], "redox": {"NAD+": 1, "CD4-": 2}})
    assert weights(sets) == {
        "T": {"CD3D": 1, "CD8A": 1, "CD4": -1, "HLA-A": 1, "---": 1},
        "redox": {"NAD+": 1, "CD4-": 2},
    }
    assert set(Pathways({"p": [("NAD+", "Cl-", 1)]})["p"]) == {"NAD+", "Cl-"}


def test_repeats_are_averaged_and_a_zero_is_no_member():
    net = pd.DataFrame({"source": "A", "target": list("xxyyzw"), "weight": [1, 3, 1, -1, 0, -1]})
    assert weights(GeneSets.from_frame(net)) == {"A": {"x": 2, "w": -1}}


@pytest.mark.parametrize("weight", [np.nan, np.inf, "strong", None])
def test_a_weight_must_be_a_number(weight):
    with pytest.raises(ValueError, match="weight"):
        GeneSets({"A": {"x": 1, "y": weight}})
    with pytest.raises(ValueError, match="weight"):
        GeneSets.from_frame(NET.assign(weight=[1, 1, weight, 1, 1]))


def test_the_digest_sees_weights_but_not_order():
    sets = GeneSets.from_frame(NET)
    assert sets.digest == GeneSets.from_frame(NET[::-1]).digest
    others = [NET.assign(weight=-NET["weight"]), NET.assign(weight=[-1, 2, 0.5, 1, 1]), NET.drop(columns="weight")]
    assert len({sets.digest, *(GeneSets.from_frame(net).digest for net in others)}) == 4
    assert sets != sets.unweighted()
    assert sets.unweighted().digest == "4ea754e821632ec6"  # as results stored without weights have it


def test_pairs_become_signed_sets_and_back():
    halves = {"X_UP": ["a", "b", "e"], "lone_UP": ["a"], "X_DN": ["c", "e"], "K.V1_dn": ["d"], "K.V1_up": ["a"]}
    paired = GeneSets(halves).paired()
    assert weights(paired) == {"X": {"a": 1, "b": 1, "c": -1}, "lone_UP": {"a": 1}, "K.V1": {"a": 1, "d": -1}}
    assert list(paired.split()) == ["X_UP", "X_DN", "lone_UP", "K.V1_UP", "K.V1_DN"]
    assert paired.split().paired() == paired
    with pytest.raises(ValueError, match="X_UP and X_DN"):
        GeneSets(SIGNED).paired()


def test_weights_follow_genes_into_other_identifiers():
    links = [[1, 0, 0], [0, 1, 1], [1, 0, 0], [0, 0, 0]]
    assert weights(GeneSets(SIGNED).over(list("PQR"), links)) == {"A": {"P": 1.25, "Q": -1, "R": -1}, "B": {"P": 1}}


def test_matched_weights_stay_with_their_genes():
    rng = np.random.default_rng(0)
    dense = rng.normal(size=(12, 40)) * (rng.random((12, 40)) < 0.3)
    genes, order = pd.Index([f"g{i}" for i in range(40)]), rng.permutation(40)[:30]
    matched = GeneSets.from_incidence(range(12), genes, dense, weighted=True).match(genes[order], min_size=9)
    expected = dense[matched.names.astype(int)][:, order]
    assert 2 < len(matched) < 12
    np.testing.assert_array_equal(matched.weights.toarray(), expected)
    some = matched.take(np.array([2, 0])).take_genes(np.arange(5, 25))
    np.testing.assert_array_equal(some.weights.toarray(), expected[[2, 0], 5:25])
    np.testing.assert_array_equal(some.incidence.toarray(), expected[[2, 0], 5:25] != 0)


@pytest.mark.parametrize("sets", [SIGNED | {"C": {'"q': 1 / 3, "r,2": -1e-7}}, {"redox": {"NAD+": 1.0, "x": 1.0}}])
def test_weights_survive_a_gmt_file(sets, tmp_path):
    io.write_gmt(sets, tmp_path / "a.gmt")
    assert weights(io.read_gene_sets(tmp_path / "a.gmt")) == sets


def test_weights_are_read_from_tables_and_marks_and_several_files(tmp_path):
    NET.to_csv(tmp_path / "net.csv")
    (tmp_path / "marks.gmt").write_text("T\tna\tCD8A+\tCD4-\n")
    both = io.read_gene_sets([tmp_path / "net.csv", tmp_path / "marks.gmt"])
    assert weights(both) == SIGNED | {"T": {"CD8A": 1, "CD4": -1}}
    NET.assign(weight=[1, None, 1, 1, 1]).to_csv(tmp_path / "gap.csv", index=False)
    with pytest.raises(ValueError, match=r"line 3.*no weight"):
        io.read_gene_sets(tmp_path / "gap.csv")
