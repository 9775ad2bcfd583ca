from ._common import save as save
from .clusters import cluster_view as cluster_view
from .clusters import f_ratio as f_ratio
