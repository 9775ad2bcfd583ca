from . import datasets as datasets
from . import estimators as estimators
from . import plot as plot
from . import report as report
from . import search as search
from . import speech as speech
from . import targets as targets
from .clusters import analyze_clusters as analyze_clusters
from .clusters import centroid_index as centroid_index
from .clusters import gla as gla
from .clusters import random_swap as random_swap
from .errors import InputError as InputError
from .errors import TooLargeError as TooLargeError
from .io import read_table as read_table
from .maps import SimilarityMap as SimilarityMap
from .maps import similarity_map as similarity_map
from .outliers import explain_outliers as explain_outliers
from .search import SearchResult as SearchResult
from .search import estimate_search as estimate_search
from .search import held_out_score as held_out_score
from .search import load_result as load_result
from .search import permutation_test as permutation_test
from .search import search_subsets as search_subsets
from .search import stability as stability

__version__: str
