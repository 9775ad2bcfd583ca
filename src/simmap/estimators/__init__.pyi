from ._selector import SubsetSelector as SubsetSelector
from ._swap_kmeans import RandomSwapKMeans as RandomSwapKMeans
