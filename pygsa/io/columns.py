"""What people and programs call their columns, spelled as ``plain_name`` gives them."""

import re

#: Columns of gene identifiers.
GENE_COLUMNS = (
    *("gene", "genes", "names", "geneid", "geneids", "feature", "features", "featureid", "id", "identifier", "idref"),
    *("ensembl", "ensemblid", "ensemblgeneid", "ensgene", "entrez", "entrezid", "entrezgene", "entrezgeneid"),
    *("ncbigene", "ncbigeneid", "symbol", "symbols", "genesymbol", "genesymbols", "hgncsymbol", "mgisymbol"),
    *("genename", "genenames", "externalgenename", "name", "probe", "probeid", "probeset", "probesetid", "target"),
    *("row", "rowname", "rownames", "genelist"),
)
#: Columns of sample names.
SAMPLE_COLUMNS = ("sample", "samples", "sampleid", "samplename", "cell", "cellid", "barcode", "patient", "subject")
KEY_COLUMNS = frozenset({*GENE_COLUMNS, *SAMPLE_COLUMNS})
#: Columns of an expression table that describe its genes, even where they hold numbers.
ANNOTATIONS = frozenset(
    {*GENE_COLUMNS, "description", "chr", "chrom", "chromosome", "start", "end", "strand", "length", "genelength"}
)
#: What R and pandas call a column of row numbers, or of row names, when they write it or read it back.
ROW_COLUMNS = ("", "x", "unnamed0", "index")
#: The tallies that HTSeq, STAR and spreadsheets put among the genes, where they would distort every result.
TALLIES = (
    *("__no_feature", "__ambiguous", "__too_low_aQual", "__not_aligned", "__alignment_not_unique"),
    *("N_unmapped", "N_multimapping", "N_noFeature", "N_ambiguous", "Total", "TOTAL", "total", "Grand Total"),
)


def plain_name(name: object) -> str:
    """A column's name without letter case, spaces or punctuation, so that ``adj.P.Val`` is ``adjpval``."""
    return re.sub(r"[\W_]", "", str(name).casefold())
