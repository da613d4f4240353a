from ._bundled import go as go
from ._bundled import golub as golub
