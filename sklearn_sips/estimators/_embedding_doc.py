"""The documentation that all embedding estimators share, written once."""

from ..utils._doc import documented
from ._doc import GRAPH_ATTRIBUTES, GRAPH_PARAMETERS, HALF_LIFE

_PARAMETERS = f"""\
encoder : {{"auto", "graph_network", "spectral", "table", "network"}}, default="auto"
    How a node gets its vector. "graph_network" is a network on its features and the
    graph's eigenvectors, trained on a ``LinkPredictor``'s lists; "spectral" weighs the
    eigenvectors directly. Both serve IPS, SIPS, IPDS, C-SIPS and WIPS. "table" learns a
    row for each node, and "network" is the paper's network on the features. "auto" is
    the graph network, unless the graph's size, K, the similarity, the loss or
    ``alpha=0`` rules it out. See :ref:`encoders`.
hidden_layer_sizes : "auto", int or tuple of int, default="auto"
    The width of each hidden layer. "auto" is no layer without features. With them, it
    is 64 units for the graph network and 128 for the network, beside a linear map. In
    a table, a width puts the nodes' one-hot codes through that layer. For the spectral
    encoder, "auto" is 16.
activation : {{"relu", "tanh", "logistic", "identity"}}, default="relu"
    The hidden layers' activation.
dropout : "auto" or float, default="auto"
    The share of sparse features and of hidden units dropped at each step. "auto" is
    0.4 for a network on sparse features with under ten links for each, and else 0.
{GRAPH_PARAMETERS}
{HALF_LIFE}
node_offsets : "auto" or bool, default="auto"
    Whether each linked node adds a penalised vector of its own to what the encoder
    makes of its features, so that weak features do no harm. "auto" adds them for
    every side with features; False, under ``encoder="network"``, is the paper's model.
loss : {{"auto", "softmax", "logistic", "poisson"}}, default="auto"
    "softmax" ranks each link above the sampled non-links of its two ends. "logistic"
    classifies pairs. "poisson" reads weights as counts, w ~ Po(exp h). See
    :ref:`auto_values`.
alpha : "auto" or float, default="auto"
    Each link (i, j) adds alpha · (‖y_i‖² + ‖y_j‖²) / 2 to its loss. "auto" suits
    held-out links; use 0 to reconstruct the training graph. Node offsets pay 2.5
    times as much again. In the graph network, each node pays once.
n_negative_samples : "auto" or int, default="auto"
    How many sampled non-links each end of a link is compared with.
learning_rate_init : "auto" or float, default="auto"
    Adam's learning rate, which falls linearly to 0.
batch_size : "auto" or int, default="auto"
    The most pairs in a step; in the graph network, the most nodes.
max_iter : "auto" or int, default="auto"
    The number of epochs.
early_stopping : bool, default=False
    Whether to stop when the AUC on held-out links stalls, and restore the best
    epoch's weights. Those links are then never trained on.
validation_fraction : float, default=0.1
    The share of links held out: at most 20,000 with `early_stopping`. Without it, at
    most 2,000, which calibrate the probabilities and then join the training, unless
    they are under 1% of it. The spectral encoder and the graph network learn their
    filter from this share, or a tenth if it is 0, up to 10,000, and then use all
    links.
n_iter_no_change : int, default=10
    The epochs without a better AUC after which `early_stopping` stops.
warm_start : bool, default=False
    Whether `fit` starts from the last fit's weights, matching nodes by id. The new
    vectors are comparable with the old ones.
device : str or torch.device, default="cpu"
    Where to train and recommend: "cpu", "cuda", "cuda:<n>", "mps", or "auto" for CUDA
    if it is there.
n_threads : int, default=1
    The CPU threads that training uses. The last digits of a result depend on it,
    which is why it does not follow the machine.
skorch_callbacks : list of skorch.callbacks.Callback, default=None
    Callbacks for the skorch net. Its history has ``train_loss``, ``valid_loss`` and
    ``valid_auc``. As in skorch, they keep the state of their run; it is not stored.
random_state : int, RandomState, Generator or None, default=None
    Seeds initialisation, sampling and dropout. No global generator is used.
verbose : int, default=0
    Whether to show a progress bar."""


_ATTRIBUTES = f"""\
embedding_ : ndarray of shape (n_nodes, n_components)
    The source vector of each of `nodes_`.
target_embedding_ : ndarray of shape (n_target_nodes, n_components)
    The target vectors: `embedding_` itself if the graph is undirected.
{GRAPH_ATTRIBUTES}
n_components_ : int
    The K that was fitted.
encoder_ : str
    The encoder that was fitted.
relation_embedding_ : DataFrame of shape (n_relations, 6 * n_components)
    With typed links: by name, the parameters of each relation's map and of its reverse.
filter_ : Series
    With eigenvectors: the weight of each eigenvector, by its eigenvalue.
loss_curve_ : list of float
    The training loss of each epoch.
validation_scores_ : list of float or None
    With `early_stopping`, the held-out AUC of each epoch.
n_iter_ : int
    The number of epochs run.
net_ : skorch.NeuralNet
    The net, on the CPU, for its ``history``. It cannot predict, and the layout of its
    ``module_`` may change."""

_AUTO_VALUES = """\
What "auto" means under each encoder. A dash marks a parameter that it has no use for.

====================== ================== ======== ==================== ===========
Parameter              Graph network      Spectral Table                Network
====================== ================== ======== ==================== ===========
``hidden_layer_sizes`` 64 with features   16       none                 128
``loss``               softmax            softmax  softmax              logistic
``alpha``              0.025 a node       –        1.05 / √d, up to 0.3 0.04
``learning_rate_init`` 0.08 · √(32 / K)   0.05     0.15                 0.02
``n_negative_samples`` 256                256      128                  32
``batch_size``         n / 10, from 1,024 256      m / 4, 256 to 4,096  the same
``max_iter``           5                  4        50 n / m, 5 to 30    10 to 30
====================== ================== ======== ==================== ===========

There are n nodes and m pairs, with the mean degree d. An epoch of the first two
encoders has ten steps. There are some exceptions:

- From 8,000 linked nodes on, the graph network has 8 epochs. Above 25,000 on one side,
  it has 512 negatives.
- Above a million links or 25,000 nodes, the spectral encoder trains for 9 epochs at a
  rate of 0.04, with batches of 512 and as many negatives.
- Above a million pairs, a table has 32 negatives.
- With a table, C-SIPS takes the logistic loss, as softmax cannot learn its constant. So
  does ``GaussianEmbedding``, whose variances overfit under softmax.
- Under the logistic or Poisson loss, a table gets ``alpha=0.15``, a rate of 0.2 and 32
  negatives. The Poisson loss triples the epochs.
- On a small graph, a table or a network gets epochs for 150 steps, but at most 100.
- ``partial_fit`` and ``warm_start`` keep the first fit's encoder, K, loss, ``alpha``
  and number of negatives."""

_SEE_ALSO = """\
See Also
--------
LinkPredictor : The most accurate link scores, from an embedding and the neighbourhood.
BaselinePredictor : Heuristics to compare with.
NodeTransformer : The vectors as features of nodes.

References
----------
Okuno, Kim and Shimodaira, "Graph embedding with shifted inner product similarity and
its improved approximation capability", AISTATS 2019."""

embedding_doc = documented(
    auto_components="""\
"auto" is 32, or 128 for the graph network on 8,000 linked nodes or more, counting
    both sides. It stays as it was when training goes on.""",
    auto_values=_AUTO_VALUES,
    see_also=_SEE_ALSO,
    guide="Read more in the :ref:`User Guide <models>`.",
    sections=f"{_PARAMETERS}\n\nAttributes\n----------\n{_ATTRIBUTES}",
)
