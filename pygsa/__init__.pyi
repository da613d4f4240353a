from . import datasets as datasets
from . import io as io
from . import pl as pl
from . import pp as pp
from . import r as r
from . import tl as tl
from .design import Design as Design
from .reporting import report as report
from .sets import GeneSets as GeneSets
from .sets import Ontology as Ontology
from .sets import Pathways as Pathways

__version__: str
