from ._expression import read_expression as read_expression
from ._gene_sets import read_gene_sets as read_gene_sets
from ._gene_table import as_gene_table as as_gene_table
from ._ontology import read_ontology as read_ontology
from ._pathways import read_pathways as read_pathways
from ._ranking import read_ranking as read_ranking
