"""Sparse matrices as blocks of `scipy.sparse.csr_array`, their pairing and their products."""
