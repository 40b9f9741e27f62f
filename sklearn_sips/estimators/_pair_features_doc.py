"""The columns of ``LinkPredictor.pair_features``."""

PAIR_FEATURES = """\
Below, u and v are the pair's ends, and a node's *degree* is its number of links. A name
with ``*`` comes once for each end: as ``_source`` and ``_target`` or, in an
undirected graph, as ``_low`` and ``_high`` for the ends of lower and higher degree.
Direction is ignored unless it is named.

- ``degree_*``, ``in_degree_*``, ``out_degree_*``, ``degree_product``: the ends'
  degrees, and their product.
- ``strength_*``, ``relative_strength_*``: the sum of the end's link weights: as given,
  and once they are scaled to a mean of 1 and :ref:`tempered <inputs>`.
- ``weighted_allocation``: with weights: the score of the ``"resource_allocation"``
  baseline.
- ``neighbor_degree_*``, ``leaf_neighbors_*``, ``clustering_*``: the neighbours' mean
  degree; how many have no other link; the clustering coefficient.
- ``component_size_*``, ``connected``: the size of the end's component; whether the ends
  share it.
- ``common_neighbors``, ``jaccard``, ``adamic_adar``, ``resource_allocation``: as in
  networkx; not in bipartite graphs.
- ``reverse_link``, ``two_paths_forward``, ``two_paths_backward``,
  ``common_successors``, ``common_predecessors``: directed graphs only.
- ``three_paths``, ``three_path_allocation``: paths u–a–b–v: their number, and the sum
  of 1 / (degree(a) · degree(b)).
- ``pagerank_from_*``: personalised PageRank: how often a random walk that restarts at
  this end visits the other. It has damping 0.85, and is approximated locally.
- ``pagerank_per_link``, ``pagerank_symmetric``: that divided by the other end's degree,
  or multiplied by this end's strength. Each is the mean over both ends.
- ``walk_overlap``: how much the two ends' walks visit the same nodes.
- ``neighbor_cosine``, ``three_path_cosine``: ``common_neighbors`` and
  ``three_path_allocation``, divided by √(``degree_product``).
- ``votes_from_*``, ``sharp_votes_from_*``, ``votes``: the *peers* of u are its 64
  nearest nodes (with times, 100), by the cosine c of their sets of neighbours. These
  are Σ c² and Σ c⁴ over the peers that link to v. ``votes`` adds both ends'
  ``votes_from``.
- ``peer_mass_*``, ``vote_share_from_*``, ``votes_per_link_from_*``: Σ c² over all peers
  of u; ``votes_from`` divided by that, or by the degree of v.
- ``peer_allocation_from_*``: ``three_path_allocation``, over the paths whose b is a
  peer of u.
- ``non_link_count_*``, ``non_link_share_*``: with known non-links: how many an end has,
  and their share of its pairs. In an undirected graph, as ``_min`` and ``_max``.
- ``embedding_similarity``, ``embedding_cosine_<r>``: the embedding's score; the cosine
  of the ends' vectors (their first 48 columns), after r = 0, 1, 2 or 4 rounds of
  averaging over neighbours.
- ``feature_cosine``, ``feature_cosine_<r>``: that cosine for node features. A bipartite
  graph's second side has ``target_feature_*``.
- ``learnt_feature_cosine_<r>``, ``learnt_feature_contrast``: that cosine for the output
  of a ridge regression that predicts the neighbours' features from a node's own. The
  contrast is that cosine at r = 2, minus the mean cosine of each end with its nearest
  nodes.
- ``profile_cosine_*``, ``profile_ridge_*``: an end's *profile* is the mean of its
  neighbours' features. These are its cosine with the other end's features, and the same
  as a ridge regression would weigh them. In an undirected graph, as ``_min`` and
  ``_max``.
- ``profile_nearest_*``, ``profile_cubes_*``: the largest cosine of the other end's
  features with those of up to 16 of the neighbours, and the sum of their cubes.

With times, in a bipartite or directed graph, these compare a candidate item b with
each item a among the user's events, by their :ref:`transitions <transitions>`. All
but the last two entries are weighted means over those events. For i = 0, 1 and 2,
an event weighs 0, 0.6 and 0.95 times as much as the one after it. So i = 0 reads
the last event, i = 1 the last few, and i = 2 nearly all.

- ``transition_count_<i>``: how often b followed a.
- ``transition_forward_<i>``, ``transition_backward_<i>``, ``transition_nearby_<i>``:
  how often b came after a, before it, or either, divided by the square roots of both
  items' numbers of events.
- ``transition_two_step_<i>``: ``transition_nearby`` over two steps, from a through a
  third item to b.
- ``transition_cooccurrence_<i>``, ``latest_cosine_<i>``: the similarity of a and b, by
  shared users and by the embedding.
- ``transition_repeat_<i>``: whether b is a.
- ``hodge_rank_gain_<i>``: b's ``hodge_rank_target``, minus a's.
- ``hodge_rank_target``: how late b tends to come in all sequences (HodgeRank).
- ``latest_popularity_<i>``, ``latest_share_<i>``: the sum of those weights over all
  users' events with b. The share divides that sum by 2 plus its value at i = 2, and is
  high if b is often among users' last events.

Unless the times are positions, any graph also gets counts of events that decay with
age. For i = 0 to 3, the half-life is 1/5000, 1/500, 1/60 and 1/8 of the log's
duration. For i = 4, nothing decays. In an undirected graph, ``*`` is ``_min`` and
``_max`` here.

- ``history_<i>``, ``history_age``: the pair's own events, and the time since the last.
- ``activity_<i>_*``, ``activity_age_*``: the same for each end. A directed graph also
  has ``reverse_`` columns of both kinds.
- ``recent_paths_<i>``, ``recent_votes_<i>_*``: for i = 2 and 3: the common neighbours
  and the peers' votes, with each link weighted by its decayed events. A bipartite graph
  has only the votes."""
