from ._genes import collapse_genes as collapse_genes
from ._genes import map_genes as map_genes
from ._log_cpm import log_cpm as log_cpm
from ._pseudobulk import pseudobulk as pseudobulk
