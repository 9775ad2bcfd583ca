from ._dataset import Dataset as Dataset
from ._load import load_dataset as load_dataset
from ._meta import join_meta as join_meta
from ._new_rows import read_new_rows as read_new_rows
