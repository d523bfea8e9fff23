from .errors import InputError as InputError
from .trees import fast_predict as fast_predict
