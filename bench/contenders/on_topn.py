import os

from scipy import io
from sparse_dot_topn import sp_matmul_topn

from bench.contenders import K


def neighbours(path: str, output: str) -> None:
    features = io.mmread(path, spmatrix=True).tocsr()
    nearest = sp_matmul_topn(features, features.T.tocsr(), top_n=K, n_threads=os.cpu_count())
    io.mmwrite(output, nearest, symmetry="general")
