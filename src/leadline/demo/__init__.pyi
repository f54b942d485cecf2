from .datasets import fetch as fetch
from .runner import run as run
