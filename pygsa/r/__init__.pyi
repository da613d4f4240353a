from ._convert import from_r as from_r
from ._convert import to_r as to_r
from ._session import RError as RError
from ._session import RMissingError as RMissingError
from ._validate import references as references
from ._validate import validate as validate
from ._validation import Validation as Validation
