from ._go_graph import go_graph as go_graph
