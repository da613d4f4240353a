"""A pathway as it is drawn, and the gene graph that the drawing stands for."""

from collections import defaultdict
from dataclasses import dataclass, field
from itertools import product

from pygsa.sets.pathways import Edge

#: Boxes that each hold many genes multiply into edges. Real pathways stay below a hundredth of this.
MOST_EDGES = 2_000_000


@dataclass
class Diagram:
    """Nodes are known by their ids. One that is neither a gene box nor a group, such as a compound, relays signals."""

    name: str
    title: str = ""
    #: A box stands for any one of its genes.
    boxes: dict[str, list[str]] = field(default_factory=dict)
    #: An arrow to or from a group reaches all of its members.
    groups: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    #: The groups whose members bind each other.
    complexes: list[str] = field(default_factory=list)
    #: Nodes at which a signal ends, such as links to other pathways.
    ends: set[str] = field(default_factory=set)
    arrows: list[tuple[str, str, int]] = field(default_factory=list)

    @property
    def genes(self) -> list[str]:
        return [gene for genes in self.boxes.values() for gene in genes]

    def edges(self) -> list[Edge]:
        """Gene to gene, with signs multiplied along paths through relays."""
        leaving: dict[str, list[tuple[str, int]]] = defaultdict(list)
        work = 0

        def spend(steps: int) -> None:
            nonlocal work
            if (work := work + steps) > MOST_EDGES:
                raise ValueError(f"The pathway {self.name!r} expands past the limit of {MOST_EDGES:,} edges. Split it.")

        def members(node: str) -> list[str]:
            found, waiting = {node: None}, [node]
            while waiting:
                spend(len(inside := self.groups.get(waiting.pop(), ())))
                waiting += (new := [member for member in inside if member not in found])
                found |= dict.fromkeys(new)
            return [member for member in found if member not in self.groups and member not in self.ends]

        for source, target, sign in [*self.arrows, *((group, group, 0) for group in self.complexes)]:
            sources, targets = members(source), members(target)
            spend(len(sources) * len(targets))
            for start, stop in product(sources, targets):
                leaving[start].append((stop, sign))
                # A plain line has no direction, so it also leads back out of a relay.
                if sign == 0 and stop not in self.boxes:
                    leaving[stop].append((start, 0))
        edges: list[Edge] = []
        for box, genes in self.boxes.items():
            reached, waiting = set(), [(box, 1)]
            while waiting:
                node, so_far = waiting.pop()
                spend(len(leaving[node]))
                for step in ((stop, so_far * sign) for stop, sign in leaving[node]):
                    if step in reached or step[0] == box:
                        continue
                    reached.add(step)
                    if step[0] in self.boxes:
                        spend(len(genes) * len(self.boxes[step[0]]))
                        edges += product(genes, self.boxes[step[0]], [step[1]])
                    else:
                        waiting.append(step)
        return edges
