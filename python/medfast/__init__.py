"""From a clinical table to a diagnosis classifier with a score that can be trusted."""

import lazy_loader

from medfast import openmp

__version__ = "0.2.0"

openmp.load_core()

# The public names are listed in __init__.pyi, and each loads on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
