"""Two contracts for import-linter, which ``pyproject.toml`` names."""

from graphlib import CycleError, TopologicalSorter

from importlinter import Contract, ContractCheck, output


class _Listed(Contract):
    def check(self, graph, verbose):
        imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
        faults = list(self.faults(imports))
        return ContractCheck(kept=not faults, metadata={"faults": faults})

    def render_broken_contract(self, check):
        for fault in check.metadata["faults"]:
            output.print_error(fault)


class PrivateModules(_Listed):
    """A module whose name starts with an underscore is imported only from within its own package."""

    def faults(self, imports):
        for importer, modules in imports.items():
            for module in modules:
                package, private, _ = module.rpartition("._")
                if private and not f"{importer}.".startswith(f"{package}."):
                    yield f"{importer} imports {module}"


class NoCycles(_Listed):
    """No files import each other, however indirectly."""

    def faults(self, imports):
        try:
            TopologicalSorter(imports).prepare()
        except CycleError as error:
            yield " <- ".join(error.args[1])
