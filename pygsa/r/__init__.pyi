from ._session import RError as RError
from ._session import RMissingError as RMissingError
from ._validate import references as references
from ._validate import validate as validate
from ._validation import Validation as Validation
