"""Edge lists, node ids, adjacency and non-link sampling. Nothing here is public."""

__all__: list[str] = []
