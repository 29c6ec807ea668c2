"""The fast engine: MLPs on one CPU thread, with backpropagation written out.

It has two kernels. Small networks train side by side in the lanes of vectors, and a large one
trains alone, with matrix products.
"""
