"""For the `cluster` fixture."""


def resize(cluster, nodes):
    while len(cluster.worker_nodes) < nodes:
        cluster.add_node(num_cpus=1, object_store_memory=10**8)
    for node in list(cluster.worker_nodes)[nodes:]:
        cluster.remove_node(node)
