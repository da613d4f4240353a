from .gene_sets import GeneSets as GeneSets
from .matched import MatchedSets as MatchedSets
from .ontology import Ontology as Ontology
from .pathways import Pathways as Pathways
