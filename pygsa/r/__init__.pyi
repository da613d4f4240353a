from ._validate import validate as validate
