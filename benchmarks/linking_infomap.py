"""Our Infomap at λ = 1 beside the `infomap` package, on one core and with one trial each.

That package is under the GPL, and no dependency. Install it apart, for this benchmark alone:

    pip install --target /tmp/peer infomap
    PYTHONPATH=/tmp/peer python -m benchmarks.linking_infomap
"""

import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import torch
import typer
from scipy.sparse import csr_array, triu

from benchmarks.linking import Population
from diarize.arrays import Labels, renumber, unit
from diarize.clustering.graph import Graph
from diarize.clustering.infomap import code_length, infomap
from diarize.linking.neighbours import neighbours
from recipes.tables import add_row, start_table


def speaker_graph(size: int, k: int) -> csr_array:
    population = Population(size)
    vectors = unit(population.heard(population.people)[0].mean(1))
    edges = neighbours(vectors, np.arange(size), k)
    return Graph.of(torch.from_numpy(vectors), torch.from_numpy(edges)).affinities(weighted=True)


def theirs(graph: csr_array) -> tuple[float, Labels, float]:
    """Seconds without loading the graph, the modules, and the code length that it reports."""
    from infomap import Infomap

    peer, links = Infomap(two_level=True, silent=True, num_trials=1), triu(graph).tocoo()
    peer.add_links(zip(links.row.tolist(), links.col.tolist(), links.data.tolist(), strict=True))
    started = time.process_time()
    result = peer.run()
    seconds, modules = time.process_time() - started, result.modules()
    return (
        seconds,
        renumber(np.array([modules[n] for n in range(graph.shape[0])])),
        result.codelength,
    )


def main(sizes: str = "10000,100000", k: int = 10) -> None:
    infomap(speaker_graph(100, k), 1.0)  # compiles it, the first time
    start_table("Nodes", "Ours, s", "Package, s", "Ours, bits", "Package, bits")
    for size in map(int, sizes.split(",")):
        graph = speaker_graph(size, k)
        started = time.process_time()
        labels = infomap(graph, 1.0, starts=1)
        ours = time.process_time() - started
        # In one process, its SWIG bindings and those of FAISS crash each other.
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            seconds, modules, bits = pool.submit(theirs, graph).result()
        np.testing.assert_allclose(code_length(graph, modules), bits, rtol=1e-6)
        our_bits = code_length(graph, labels)
        add_row(f"{size:,}", f"{ours:.2f}", f"{seconds:.2f}", f"{our_bits:.4f}", f"{bits:.4f}")


if __name__ == "__main__":
    typer.run(main)
