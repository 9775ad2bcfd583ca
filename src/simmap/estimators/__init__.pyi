from .kmeans import RandomSwapKMeans as RandomSwapKMeans
from .selector import SubsetSelector as SubsetSelector
