"""What people and programs call their columns, spelled as ``plain_name`` gives them."""

import re
from collections.abc import Sequence

#: Columns of protein identifiers, by which a table of proteomics is known.
PROTEIN_COLUMNS = ("proteinids", "majorityproteinids", "proteingroup", "proteinid", "pgproteingroups")
#: MaxQuant marks in these the rows that are not proteins of the sample.
PROTEIN_FLAGS = ("reverse", "potentialcontaminant", "contaminant", "onlyidentifiedbysite")
#: What stands beside a sample's name in a table with several columns for each, the best first.
INTENSITIES = ("maxlfqintensity", "lfqintensity", "reporterintensitycorrected", "intensity", "pgquantity")
MEASURES = (*INTENSITIES, "count", "counts", "readcount", "readcounts", "rawcount", "rawcounts", "expectedcount")
#: Columns of gene identifiers.
GENE_COLUMNS = (
    *("gene", "genes", "names", "geneid", "geneids", "feature", "features", "featureid", "id", "identifier", "idref"),
    *("ensembl", "ensemblid", "ensemblgeneid", "ensgene", "entrez", "entrezid", "entrezgene", "entrezgeneid"),
    *("ncbigene", "ncbigeneid", "symbol", "symbols", "genesymbol", "genesymbols", "hgncsymbol", "mgisymbol"),
    *("genename", "genenames", "externalgenename", "name", "probe", "probeid", "probeset", "probesetid", "target"),
    *("row", "rowname", "rownames", "genelist", "genestableid", "targetid", "uniprot", "uniprotid"),
    *PROTEIN_COLUMNS,
)
#: Columns of sample names.
SAMPLE_COLUMNS = ("sample", "samples", "sampleid", "samplename", "cell", "cellid", "barcode", "patient", "subject")
KEY_COLUMNS = frozenset({*GENE_COLUMNS, *SAMPLE_COLUMNS})
#: Columns of an expression table that describe its genes, even where they hold numbers.
ANNOTATIONS = frozenset(
    {*GENE_COLUMNS, "description", "chr", "chrom", "chromosome", "strand", "length", "genelength"}
    | {"nsequences", "nproteotypicsequences"}
)
#: What R and pandas call a column of row numbers, or of row names, when they write it or read it back.
ROW_COLUMNS = ("", "x", "unnamed0", "index")
#: The tallies that HTSeq, STAR and spreadsheets put among the genes, where they would distort every result.
TALLIES = (
    *("__no_feature", "__ambiguous", "__too_low_aQual", "__not_aligned", "__alignment_not_unique"),
    *("N_unmapped", "N_multimapping", "N_noFeature", "N_ambiguous", "Total", "TOTAL", "total", "Grand Total"),
)


def describes_genes(names: Sequence[object]) -> list[bool]:
    """Which columns of an expression table are known by their names not to be samples."""
    plain = list(map(plain_name, names))
    # Start and End are also what people call the samples of a time course.
    placed = {"chr", "chrom", "chromosome", "strand"} & set(plain) or "|start|end|" in "|".join(["", *plain, ""])
    known = {*ANNOTATIONS, *(("start", "end") if placed else ()), *(PROTEIN_FLAGS if has_proteins(names) else ())}
    return [name in known for name in plain]


def has_proteins(names: Sequence[object]) -> bool:
    """Whether these are the columns of a table of proteomics."""
    return any(plain_name(name) in PROTEIN_COLUMNS for name in names)


def plain_name(name: object) -> str:
    """A column's name without letter case, spaces or punctuation, so that ``adj.P.Val`` is ``adjpval``."""
    return re.sub(r"[\W_]", "", str(name).casefold())
