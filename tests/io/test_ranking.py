import io as streams

import numpy as np
import pandas as pd
import pytest

import pygsa
from pygsa import io
from tests import simulate
from tests.io.saved import FORMS, save, saved_as

RANKING = {"TP53": 2.5, "NA": -0.125, "007": 0.0, "7157": -1e-05}
# Gene A rises, with 2 as the statistic to rank by, and B falls, with -3.
TOOLS = {
    "DESeq2": '"","baseMean","log2FoldChange","lfcSE","stat","pvalue","padj"\nA,9,1,.5,2,.04,.1\nB,9,-6,2,-3,0,NA\n',
    "DESeq2 LRT": ",baseMean,log2FoldChange,lfcSE,stat,pvalue,padj\nA,9,1,.5,4,.04,.1\nB,9,-6,2,9,0,\n",
    "edgeR QL": "logFC\tlogCPM\tF\tPValue\tFDR\nA\t1\t5\t4\t.04\t.1\nB\t-6\t5\t9\t0\tNA\n",
    "edgeR LRT": "genes,logFC,logCPM,LR,PValue,FDR\nA,1,5,4,.04,.1\nB,-6,5,9,0,NA\n",
    "limma": '"ID" "logFC" "AveExpr" "t" "P.Value" "adj.P.Val" "B"\n"8" "A" 1 5 2 .04 .1 7\n"3" "B" -6 5 -3 0 NA 9\n',
    "scanpy": ",names,scores,logfoldchanges,pvals,pvals_adj\n0,A,2,1,.04,.1\n1,B,-3,-6,0,\n",
    "GEO2R": "ID\tadj.P.Val\tP.Value\tt\tB\tlogFC\nA\t.1\t.04\t2\t5\t1\nB\t\t0\t-3\t7\t-6\n",
    "Galaxy": "GeneID,Base mean,log2(FC),StdErr,Wald-Stats,P-value,P-adj\nA,9,1,.5,2,.04,.1\nB,9,-6,2,-3,0,NA\n",
    "MAGeCK MLE": "Gene,x|beta,x|z,x|p-value,x|wald-p-value,x|wald-fdr\nA,1,2,1,.04,.1\nB,-6,-3,1,0,\n",
    "pygsa": "gene\tstatistic\teffect\tpval\tpadj\nA\t2\t1\t.04\t.1\nB\t-3\t-6\t0\t\n",
    "saved twice": ",X,Symbol,LOGFC,T,p value,fdr,group\n1,1,A,1,2,.04,.1,up\n2,2,B,-6,-3,0,,down\n",
}


@pytest.mark.parametrize("header", [[], [["ID", "logFC"]]])
@pytest.mark.parametrize("form", [form for form in FORMS if form != "row numbers"])
def test_a_ranking_reads_the_same_however_it_was_saved(form, header, tmp_path):
    ranking = io.read_ranking(saved_as(form, tmp_path, header + [list(pair) for pair in RANKING.items()]))
    assert list(ranking.items()) == list(RANKING.items())


@pytest.mark.parametrize("header", ["", "# gene\tscore\n", "gene\tpvalue\n", "x\n", "\t0\n"])
def test_rnk_headers(header, tmp_path):
    assert io.read_ranking(save(tmp_path, "x.rnk", header + "A\t2\nB\t-1\n")).to_dict() == {"A": 2, "B": -1}


@pytest.mark.parametrize(
    "content",
    [
        "A\nNA\n7\n",
        "Gene Symbol\r\nA\r\n\r\nNA\r\n7",
        '"","x"\n"1","A"\n"2","NA"\n"3",7\n',
        ",0\n0,A\n1,NA\n2,7\n",
        "gene,note\nA,an enzyme\nNA,\n7,ours\n",
    ],
)
def test_lists(content, tmp_path):
    assert io.read_ranking(save(tmp_path, "x.txt", content)) == ["A", "NA", "7"]


def test_a_list_on_one_line(tmp_path):
    assert io.read_ranking(save(tmp_path, "x.txt", "TP53, MYC, NA\n")) == ["TP53", "MYC", "NA"]


def test_a_gene_that_is_spelled_like_a_heading(tmp_path):
    assert io.read_ranking(save(tmp_path, "x.rnk", "row\t2\nname\t1\n")).to_dict() == {"row": 2, "name": 1}


@pytest.mark.parametrize("tool", TOOLS)
def test_each_tool_gives_its_signed_statistic(tool, tmp_path):
    table = io.read_ranking(save(tmp_path, "x.txt", TOOLS[tool]))
    assert (list(table.index), list(table)) == (["A", "B"], ["statistic", "effect", "pval", "padj"])
    np.testing.assert_array_equal(table, [[2, 1, 0.04, 0.1], [-3, -6, 0, np.nan]])
    pd.testing.assert_frame_equal(io.as_gene_table(table), table)


@pytest.mark.parametrize("tool", ["DESeq2", "DESeq2 LRT", "edgeR LRT", "scanpy", "saved twice"])
def test_frames_as_pandas_reads_them(tool):
    assert io.as_gene_table(pd.read_csv(streams.StringIO(TOOLS[tool])))["statistic"].to_dict() == {"A": 2, "B": -3}


def test_without_a_statistic_p_gives_a_finite_signed_z(tmp_path, caplog):
    caplog.set_level("INFO", "pygsa")
    table = io.read_ranking(save(tmp_path, "x.csv", ",logFC,PValue\nA,1,0.05\nB,-2,0\nC,NA,NA\n"))
    np.testing.assert_allclose(table["statistic"], [1.959964, -37.5, np.nan], rtol=2e-2)
    assert "ranked by the z score of 'PValue', with the sign of 'logFC'" in caplog.text


def test_seurat_markers_keep_their_clusters_and_real_names(tmp_path, caplog):
    caplog.set_level("INFO", "pygsa")
    content = (
        ",p_val,avg_log2FC,pct.1,pct.2,p_val_adj,cluster,gene\nA,0,2,1,0,0,0,A\nB,0,1,1,0,0,0,B\nA1,0,-3,0,1,0,1,A\n"
    )
    table = io.read_ranking(save(tmp_path, "x.csv", content))
    assert list(zip(table.index, table["group"], table["statistic"], strict=True)) == [
        ("A", "0", 2),
        ("B", "0", 1),
        ("A", "1", -3),
    ]
    assert "universe=" in caplog.text


CUFFDIFF = """test_id gene_id gene sample_1 sample_2 status log2(fold_change) test_stat p_value q_value
X1 X1 A wt ko OK 1 2 0.04 0.1
X2 X2 B wt ko OK -inf -nan 0.05 0.1
X3 X3 C wt ko NOTEST 0 0 1 1
X4 X4 D wt ko OK -2 3 0.003 0.02
""".replace(" ", "\t")


def test_cuffdiff(tmp_path):
    table = io.read_ranking(save(tmp_path, "gene_exp.diff", CUFFDIFF))
    assert list(table.index) == ["A", "B", "C", "D"] and "group" not in table
    np.testing.assert_allclose(table["statistic"], [2, -1.959964, np.nan, -3], rtol=1e-6)
    np.testing.assert_array_equal(table["pval"], [0.04, 0.05, np.nan, 0.003])
    both = io.read_ranking(save(tmp_path, "x.diff", CUFFDIFF + "X1\tX1\tA\twt\thet\tOK\t1\t1\t.3\t.5\n"))
    assert both.loc["A", "group"].tolist() == ["ko vs wt", "het vs wt"]


def test_mageck_s_two_tails_become_one_ranking(tmp_path):
    content = "id,num,neg|score,neg|p-value,neg|fdr,neg|lfc,pos|score,pos|p-value,pos|fdr,pos|lfc\n"
    content += "A,4,1e-4,0.025,0.1,-3,1,0.99,1,-3\nB,4,1,0.9,1,2,1e-6,0.005,0.02,2\nC,4,.6,0.6,1,0,.7,0.7,1,0\n"
    path = save(tmp_path, "x.csv", content)
    for table in (io.read_ranking(path), io.as_gene_table(pd.read_csv(path))):
        expected = [[-1.965339, -3, 0.049375, 0.1], [2.576695, 2, 0.009975, 0.02], [-0.2018935, 0, 0.84, 1]]
        np.testing.assert_allclose(table[["statistic", "effect", "pval", "padj"]], expected, rtol=1e-6)
    assert io.read_ranking(path, score="neg|lfc")["statistic"].to_dict() == {"A": -3, "B": 2, "C": 0}


def test_other_identifiers_and_scores_can_be_chosen(tmp_path):
    path = save(tmp_path, "x.csv", "ensembl_id,stat,pvalue,lfc,symbol\nE1,2,.1,1,A\nE2,-1,.2,-4,NA\n")
    assert io.read_ranking(path)["symbol"].isna().to_dict() == {"E1": False, "E2": True}
    assert io.read_ranking(path, gene="symbol", score="lfc").loc["A", "statistic"] == 1
    assert io.as_gene_table(io.read_ranking(path), gene="symbol").index.tolist() == ["A", None]


@pytest.mark.parametrize("suffix", [".tsv", ".xlsx"])
def test_our_own_table_by_level_survives_a_file(suffix, tmp_path):
    stats = pygsa.tl.gene_stats(simulate.study(genes=50), pygsa.Design("dose", by="sex"))
    io.write_table(stats, path := tmp_path / f"stats{suffix}")
    for table in (io.read_ranking(path), io.as_gene_table(stats)):
        assert (table["group"].tolist(), table.index.tolist()) == (stats["sex"].tolist(), stats.index.tolist())
        np.testing.assert_allclose(table["statistic"], stats["statistic"], rtol=1e-14)


def test_a_path_is_data_for_the_tests(tmp_path):
    stats, sets = pygsa.tl.gene_stats(simulate.study(), simulate.GROUPS), simulate.sets(random=2)
    stats.set_axis(["t", "logFC", "P.Value", "adj.P.Val"], axis=1).to_csv(table := tmp_path / "limma.csv")
    stats["statistic"].to_csv(ranking := tmp_path / "t.rnk", sep="\t", header=False)
    picked = save(tmp_path, "genes.txt", "\n".join(stats.index[stats["padj"] < 0.05]))
    expected = pygsa.tl.ora(stats, sets, padj=0.05)["pval"].tolist()
    assert pygsa.tl.ora(table, sets, padj=0.05)["pval"].tolist() == expected
    assert pygsa.tl.ora(picked, sets, universe=stats.index)["pval"].tolist() == expected
    pd.testing.assert_frame_equal(pygsa.tl.gsea_preranked(ranking, sets), pygsa.tl.gsea_preranked(table, sets))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("x.rnk", "A\nB\n", "has one column"),
        ("x.rnk", "A\t1\nB\t2\nC", "line 3.*truncated"),
        ("x.rnk", "A\t#DIV/0!\nB\t2\n", "line 1: '#DIV/0!'.* is not a number"),
        ("x.csv", "gene,stat,pvalue\n", "no genes"),
        ("x.csv", "gene,stat,pvalue\nA,1,<0.001\n", "line 2: '<0.001' in the column 'pvalue'"),
        ("x.csv", "gene,stat,pvalue\nA,1,12\n", "p-values, from 0 to 1"),
        ("x.tsv", "A\t9\t1\t.5\t2\t.04\tNA\nB\t9\t1\t.5\t2\t.04\t1\n", "the header is missing"),
        ("x.csv", "gene,t,t\nA,1,2\n", "several columns called 't'"),
        ("x.csv", "gene,a,b\nA,1,2\n", "no column of scores.*score="),
        ("x.csv", "stat,pvalue,padj\n1.5,.1,.2\n", "does not name its genes"),
    ],
)
def test_bad_files_name_the_cause(name, content, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        io.read_ranking(save(tmp_path, name, content))


def test_scores_keep_every_digit(tmp_path):
    scores = pd.Series(np.random.default_rng(0).normal(size=300) ** 9, [f"{i}.0" for i in range(300)])
    scores.to_csv(path := tmp_path / "x.rnk", sep="\t", header=False)
    assert io.read_ranking(path).to_dict() == {str(i): score for i, score in enumerate(scores)}


@pytest.mark.parametrize("cell", ["1_000", "４７"])
def test_what_only_python_takes_for_a_number_is_refused(cell, tmp_path):
    with pytest.raises(ValueError, match=r"line 2.*is not a number"):
        io.read_ranking(save(tmp_path, "x.rnk", f"A\t1\nB\t{cell}\n"))
